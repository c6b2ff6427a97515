// Replaying one thread: at once, step by step, or live from a checkpoint.

#include <iostream>

#include <fmt/format.h>
#include <unistd.h>

#include "cli/replay/recordings.h"
#include "cli/replay/replay_request.h"
#include "cli/replay/step_output.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

/// None at the end of the input.
std::optional<std::string> ask_line(std::string_view question) {
  note(question);
  std::string line;
  return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
}

/// At a terminal, asks for each run's context and replays that run with it, in place of its finding.
Result<> ask_for_contexts(Recordings& recordings, Json request, Json& report) {
  if (isatty(STDIN_FILENO) == 0) return {};
  Json findings = Json::array();
  for (const Json& finding : report["findings"]) {
    const std::string_view run = text_member(finding, "run_id");
    const auto typed =
        member(finding, "verdict") == "needs_context"
            ? ask_line(fmt::format("Run {} had runtime context, which is never stored. Type it as "
                                   "JSON, or press Enter to leave the run out:",
                                   run))
            : std::nullopt;
    if (!typed || typed->empty()) {
      findings.push_back(finding);
      continue;
    }
    RESPOOL_TRY(context, json_option("the context", *typed));
    request["context"] = std::move(context);
    request["run_ids"] = run;
    RESPOOL_TRY(part, recordings.post("replay", request));
    findings.insert(findings.end(), part["findings"].begin(), part["findings"].end());
    for (const char* count : {"runs", "steps"})
      report[count] = report[count].get<std::size_t>() + part[count].get<std::size_t>();
  }
  const auto differs = [](const Json& finding) { return member(finding, "verdict") == "differs"; };
  report["verdict"] = std::ranges::any_of(findings, differs) ? "differs"
                      : findings.empty()                     ? "identical"
                                                             : text_member(findings[0], "verdict");
  report["findings"] = std::move(findings);
  return {};
}

/// Shows each recorded step with what today's graph makes of it, and takes from `findings` those shown.
Result<> walk_steps(Recordings& recordings, const ReplayArguments& arguments, Json& findings) {
  StepPrinter printer(arguments.full);
  Json query = printer.query();
  query["run_id"] = arguments.run;
  bool asks = true;
  const auto show = [&](const Json& step, const Json& page) {
    printer.print_step(step, member(page, "runs"));
    bool is_same = !member(step, "run_id").is_null();
    for (auto finding = findings.begin(); finding != findings.end();) {
      const bool is_of_run = member(*finding, "run_id") == member(step, "run_id");
      if (is_of_run && member(*finding, "verdict") != "differs" && member(*finding, "step").is_null())
        is_same = false;
      if (!is_of_run || member(*finding, "checkpoint_id") != member(step, "checkpoint_id")) {
        ++finding;
        continue;
      }
      print_finding(*finding);
      finding = findings.erase(finding);
      is_same = false;
    }
    if (is_same) print("Today: identical\n");
    const auto typed = asks ? ask_line("Enter: next step, c: continue to the end, q: quit") : std::nullopt;
    asks = typed && *typed != "c";
    return typed != "q";
  };
  return recordings.for_each_step(std::move(query), show).map([](const Json& /*page*/) {});
}

Result<> replay_recorded(Recordings& recordings, const ReplayArguments& arguments, Json request) {
  if (!arguments.run.empty()) request["run_ids"] = arguments.run;
  request["keep_going"] = arguments.keep_going || arguments.step;
  RESPOOL_TRY(report, recordings.post("replay", request));
  if (arguments.client.json) {
    print_json(report);
  } else {
    RESPOOL_CHECK(ask_for_contexts(recordings, std::move(request), report));
    if (arguments.step) RESPOOL_CHECK(walk_steps(recordings, arguments, report["findings"]));
    for (const Json& finding : report["findings"]) print_finding(finding);
  }
  const std::string_view verdict = text_member(report, "verdict");
  if (verdict == "identical" && !arguments.client.json)
    print(fmt::format("identical: {} of {}\n", counted(report["steps"], "step"),
                      counted(report["runs"], "run")));
  if (verdict == "identical") return {};
  if (verdict == "differs") return fail(Code::graph_changed, "the replay differs from the record");
  const char* advice = verdict == "needs_context" ? "; pass --context JSON, and --secrets JSON if it had any"
                       : verdict == "no_graph"
                           ? "; a graph file needs --graphs DIR, and a C++ graph --url of its server"
                           : "";
  return fail(Code::not_found, fmt::format("not all of it could be replayed{}", advice));
}

void print_fork(const Json& fork, bool is_full) {
  StepPrinter printer(is_full);
  for (const Json& step : member(fork, "steps")) printer.print_step(step, member(fork, "runs"));
  printer.print_totals(fork);
  if (!member(fork, "next_offset").is_null()) print("The fork took further steps, which are not shown.\n");
  for (const Json& change : member(fork, "memory_changes")) {
    print_field(0, "Scratch memory",
                fmt::format("{}/{}", joined_labels(member(change, "namespace")), text_member(change, "key")));
    for (const auto& [side, sign] : {std::pair("before", "-"), std::pair("after", "+")}) {
      if (!member(change, side).is_null()) print_field(1, sign, to_text(change[side]));
    }
  }
  if (!member(fork, "next").empty()) print_field(0, "The fork stopped before", to_text(fork["next"]));
}

Result<> replay_live(Recordings& recordings, const ReplayArguments& arguments, Json request) {
  if (arguments.from.empty() && arguments.run.empty())
    return fail(Code::invalid_argument,
                "--live needs --from CHECKPOINT, or --run to begin where that run did");
  request.update({{"checkpoint_id", arguments.from},
                  {"run_id", arguments.run},
                  {"model", arguments.model},
                  {"allow", arguments.allow}});
  request.update(StepPrinter(arguments.full || arguments.client.json).query());
  RESPOOL_TRY(fork, recordings.post("fork", std::move(request)));
  arguments.client.json ? print_json(fork) : print_fork(fork, arguments.full);
  if (!arguments.client.json) note("This was a fork: the thread and long-term memory are as they were.");
  for (const Json& run : member(fork, "runs")) {
    if (run.contains("error"))
      return fail(Code::node_failed, std::string(text_member(run["error"], "message")));
  }
  return {};
}

}  // namespace

Result<> replay(const ReplayArguments& arguments) {
  if (arguments.all) return replay_all(arguments);
  if (arguments.thread.empty() && !arguments.file)
    return fail(Code::invalid_argument, "name a thread or an exported file, or pass --all");
  RESPOOL_TRY(request, replay_request(arguments));
  RESPOOL_TRY(recordings, Recordings::open(arguments, &arguments.settings));
  return (arguments.live ? replay_live : replay_recorded)(recordings, arguments, std::move(request));
}

}  // namespace respool::cli
