#include "cli/replay/step_output.h"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/thread_state.h"

namespace respool::cli {
namespace {

constexpr std::size_t kShownTextBytes = 2000;
constexpr std::size_t kShownMessages = 6;
constexpr std::size_t kShownChanges = 20;
constexpr std::ptrdiff_t kLinesAroundChange = 2;

std::string field_text(int depth, std::string_view label, std::string_view text) {
  const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
  std::string line = fmt::format("{}{}{}", label, label.empty() ? "" : " ", text);
  while (line.ends_with('\n')) line.pop_back();
  boost::replace_all(line, "\n", "\n" + indent + "  | ");
  return indent + line + '\n';
}

bool is_message(const Json& value) {
  return value.contains("content") && !text_member(value, "type").empty();
}

std::string message_with_calls(const Json& message) {
  std::string text = fmt::format("{}: {}", text_member(message, "type"), text_of(message));
  for (const Json& call : member(message, "tool_calls"))
    text += fmt::format("[calls {} {}]", text_member(call, "name"), to_text(member(call, "args")));
  return text;
}

std::string describe_value(const Json& value) {
  return is_message(value) ? message_with_calls(value) : to_text(value);
}

std::string duration_of(const Json& part) {
  const Json& ms = member(part, "ms");
  const double value = ms.is_number() ? ms.get<double>() : 0;
  return value < 10 ? fmt::format("{:.1f} ms", value) : fmt::format("{:.0f} ms", value);
}

std::string labels_text(const Json& labels) {
  const bool is_sound = labels.is_array() && std::ranges::all_of(labels, &Json::is_string);
  return is_sound ? joined_labels(labels) : to_text(labels);
}

std::string place_of_item(const Json& item) {
  return fmt::format("{}/{}", labels_text(member(item, "namespace")), text_member(item, "key"));
}

/// Leaves out the unchanged lines that are far from a change.
std::string lines_text(int depth, const Json& lines) {
  const auto is_changed = [](const Json& line) {
    return !line.get_ref<const std::string&>().starts_with(' ');
  };
  std::string text;
  bool was_shown = true;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const bool is_shown =
        std::any_of(line - std::min(kLinesAroundChange, line - lines.begin()),
                    line + std::min(kLinesAroundChange + 1, lines.end() - line), is_changed);
    const auto& signed_line = line->get_ref<const std::string&>();
    if (is_shown) text += field_text(depth, signed_line.substr(0, 1), signed_line.substr(1));
    if (!is_shown && was_shown) text += field_text(depth, " ", "...");
    was_shown = is_shown;
  }
  return text;
}

std::string changes_text(int depth, const Json& changes, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(most, changes.size()); ++i) {
    const Json& change = changes[i];
    if (!text_member(change, "path").empty()) text += field_text(depth, {}, text_member(change, "path"));
    if (change.contains("lines")) {
      text += lines_text(depth + 1, change["lines"]);
      continue;
    }
    for (const auto& [side, sign] : {std::pair("before", "-"), std::pair("after", "+")}) {
      if (!change.contains(side)) continue;
      const bool is_phrase = text_member(change, "path").empty() && change[side].is_string();
      text += field_text(depth + 1, sign,
                         is_phrase ? change[side].get<std::string>() : describe_value(change[side]));
    }
  }
  if (changes.size() > most)
    text += field_text(depth, {}, fmt::format("and {} more, which --json shows", changes.size() - most));
  return text;
}

/// A Python graph notes in its request what its own replay needs.
Json asked_in(Json request) {
  if (!request.is_object()) return request;
  std::erase_if(request.get_ref<Json::object_t&>(), [](const auto& entry) {
    return entry.first == "node" || entry.first == "ms" || entry.first == "replay";
  });
  return request;
}

std::string step_place(const Json& part) {
  const std::string_view ns = text_member(part, "checkpoint_ns");
  return fmt::format("{}{}{}", to_text(member(part, "step")), ns.empty() ? "" : " of subgraph ", ns);
}

}  // namespace

void print_field(int depth, std::string_view label, std::string_view text) {
  print(field_text(depth, label, text));
}

std::string describe_item(const Json& item) {
  const Json& score = member(item, "score");
  const Json& value = member(item, "value");
  return fmt::format("{} v{}{}: {}", place_of_item(item), to_text(member(item, "version")),
                     score.is_number() ? fmt::format(" (score {:.2f})", score.get<double>()) : "",
                     value.is_null() ? "(deleted)" : to_text(value));
}

Json StepPrinter::query() const { return is_full_ ? Json::object() : Json{{"max_messages", kShownMessages}}; }

void StepPrinter::print_step(const Json& step, const Json& runs) {
  for (const Json& run : runs) {
    if (member(run, "run_id") == member(step, "run_id")) print_run(run);
  }
  const bool is_edit = text_member(step, "source") == "update";
  const std::string_view from = text_member(step, "checkpoint_id");
  print_field(0, is_edit ? "Edit at step" : "Step",
              fmt::format("{}{}{}", step_place(step), from.empty() ? "" : ", from checkpoint ", from));
  for (const Json& task : member(step, "tasks")) print_task(task);
  print_changes(1, member(step, "changes"));
}

void StepPrinter::print_totals(const Json& page) {
  if (run_.empty() && !member(page, "runs").empty()) print_run(page["runs"].front());
  if (member(page, "input_tokens") == 0 && member(page, "output_tokens") == 0) return;
  print(fmt::format("\nIn all, {} tokens in and {} out.\n", to_text(member(page, "input_tokens")),
                    to_text(member(page, "output_tokens"))));
}

void StepPrinter::print_run(const Json& run) {
  const std::string_view id = text_member(run, "run_id");
  if (id == run_) return;
  if (!std::exchange(run_, id).empty()) print("\n");
  print_field(0, "Run",
              fmt::format("{} of {}@{} at {} UTC: {}", id, text_member(run, "graph_id"),
                          text_member(run, "graph_version"), text_member(run, "created_at").substr(0, 19),
                          text_member(run, "status")));
  if (run.contains("error")) print_field(1, "error:", text_member(run["error"], "message"));
}

void StepPrinter::print_task(const Json& task) {
  const std::string_view node = text_member(task, "node");
  const std::string_view status = text_member(task, "status");
  print_field(1,
              node == "__start__" ? "input"
              : node.empty()      ? "task"
                                  : node,
              fmt::format("({}{}{})", duration_of(task), status == "finished" ? "" : ", ",
                          status == "finished" ? "" : status));
  if (task.contains("input")) print_field(2, "is sent", shown(to_text(task["input"])));
  for (const Json& call : member(task, "calls")) print_call(call);
  print_writes(member(task, "writes"));
  if (task.contains("question")) print_field(2, "asks", shown(to_text(task["question"])));
  if (task.contains("error")) print_field(2, "fails:", text_member(task["error"], "message"));
}

void StepPrinter::print_call(const Json& call) const {
  const std::string_view kind = text_member(call, "kind");
  const Json& request = member(call, "request");
  const Json& result = member(call, "result");
  if (kind == "model") {
    print_model_call(call);
  } else if (kind == "tool") {
    print_field(2, "calls tool",
                fmt::format("{} {} ({})", text_member(request, "name"),
                            shown(to_text(member(request, "arguments"))), duration_of(call)));
    if (!result.is_null())
      print_field(3, "result:", shown(result.is_string() ? result.get<std::string>() : to_text(result)));
  } else if (kind == "store_read" || kind == "store_write") {
    print_memory_call(call);
  } else if (kind == "extraction") {
    print_field(2, "hands messages to memory",
                fmt::format("{}, as job {} ({})", labels_text(member(request, "namespace")),
                            text_member(result, "job_id"), duration_of(call)));
  } else if (kind == "clock" && result.is_number_integer()) {
    print_field(2, "reads the clock:", iso_time(Time(Duration(result.get<Duration::rep>()))));
  } else {
    print_field(2, kind == "answer" ? "is answered:" : "acts once:", shown(to_text(result)));
  }
  if (call.contains("error")) print_field(3, "error:", text_member(call["error"], "message"));
}

void StepPrinter::print_model_call(const Json& call) const {
  const Json& request = member(call, "request");
  const Json& answer = member(call, "result");
  const Json& usage = member(answer, "usage_metadata");
  std::string_view model = text_member(member(answer, "response_metadata"), "model_name");
  if (model.empty()) model = text_member(request, "model");
  const std::string tokens =
      usage.is_null() ? ""
                      : fmt::format(", {} tokens in, {} out", to_text(member(usage, "input_tokens")),
                                    to_text(member(usage, "output_tokens")));
  print_field(2, "calls model",
              fmt::format("{} ({}{})", model.empty() ? "default" : model, duration_of(call), tokens));
  std::vector<std::string_view> tools;
  for (const Json& tool : member(request, "tools")) tools.push_back(text_member(tool, "name"));
  if (!tools.empty()) print_field(3, "tools:", fmt::format("{}", fmt::join(tools, ", ")));
  if (!member(request, "parameters").empty()) print_field(3, "parameters:", to_text(request["parameters"]));
  if (call.contains("system")) print_field(3, "system:", shown(std::string(text_member(call, "system"))));
  if (member(call, "messages_omitted") > 0)
    print_field(3, {},
                fmt::format("({} earlier messages, which --full shows)", to_text(call["messages_omitted"])));
  for (const Json& message : member(call, "messages")) print_field(3, {}, shown(describe_value(message)));
  if (!answer.is_null()) print_field(3, "=>", shown(describe_value(answer)));
}

void StepPrinter::print_memory_call(const Json& call) const {
  const Json& request = member(call, "request");
  const bool is_write = text_member(call, "kind") == "store_write";
  const std::string took = " (" + duration_of(call) + ")";
  if (request.contains("key")) {
    print_field(2, is_write ? "writes memory" : "reads memory", place_of_item(request) + took);
  } else if (request.contains("namespace_prefix")) {
    print_field(2, "searches memory",
                fmt::format("{} for {}{}", labels_text(request["namespace_prefix"]),
                            shown(to_text(member(request, "query"))), took));
  } else if (request.contains("query")) {
    print_field(2, "recalls facts about", shown(to_text(request["query"])) + took);
  } else {
    print_field(2, is_write ? "writes memory" : "reads memory", shown(to_text(asked_in(request))) + took);
  }
  if (!is_write && member(call, "result").is_object())
    print_field(3, "result:", shown(to_text(call["result"])));
  for (const Json& item : member(call, "items"))
    print_field(3, is_write ? "stored" : "recalled", shown(describe_item(item)));
  for (const Json& item : member(call, "erased"))
    print_field(3, "recalled",
                fmt::format("{} v{}: (since erased)", place_of_item(item), to_text(member(item, "version"))));
  if (!is_write && member(call, "result").empty() && !call.contains("error"))
    print_field(3, {}, "found nothing");
}

void StepPrinter::print_writes(const Json& writes) const {
  for (const auto& [channel, value] : writes.items()) {
    const std::string label = fmt::format("writes {}:", channel);
    if (!value.is_array() || value.empty() || !std::ranges::all_of(value, is_message)) {
      print_field(2, label, shown(to_text(value)));
      continue;
    }
    const std::size_t first = is_full_ ? 0 : value.size() - std::min(value.size(), kShownMessages);
    if (first > 0) print_field(2, label, fmt::format("({} earlier messages, which --full shows)", first));
    for (std::size_t i = first; i < value.size(); ++i) print_field(2, label, shown(describe_value(value[i])));
  }
}

std::string StepPrinter::shown(std::string text) const {
  if (is_full_ || text.size() <= kShownTextBytes) return text;
  const std::size_t kept = excerpt(text, kShownTextBytes).size() - std::string_view("...").size();
  return fmt::format("{}... ({} bytes, which --full shows)", text.substr(0, kept), text.size());
}

void print_changes(int depth, const Json& changes) { print(changes_text(depth, changes, changes.size())); }

void print_finding(const Json& finding) { print(describe_finding(finding)); }

const Json& first_finding(const Json& report) {
  static const Json none;
  for (const Json& finding : member(report, "findings")) {
    if (member(finding, "verdict") == member(report, "verdict")) return finding;
  }
  return none;
}

std::string describe_finding(const Json& finding) {
  const bool differs = text_member(finding, "verdict") == "differs";
  std::string place = member(finding, "run_id").is_null()
                          ? "the thread"
                          : fmt::format("run {}", text_member(finding, "run_id"));
  if (!member(finding, "step").is_null()) place = fmt::format("step {} of {}", step_place(finding), place);
  if (!member(finding, "node").is_null()) place += fmt::format(", node {}", text_member(finding, "node"));
  std::string text = field_text(0, differs ? "Differs at" : "Cannot replay", place);
  text += field_text(1, {}, text_member(finding, "message"));
  if (!member(finding, "checkpoint_id").is_null())
    text += field_text(1, "the step begins at checkpoint", text_member(finding, "checkpoint_id"));
  if (differs) text += field_text(1, {}, "- recorded, + today:");
  return text + changes_text(1, member(finding, "changes"), kShownChanges);
}

}  // namespace respool::cli
