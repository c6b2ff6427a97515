#include <algorithm>
#include <cctype>
#include <iostream>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/thread_state.h"
#include "events/ids.h"

namespace respool::cli {
namespace {

constexpr std::string_view kHelp =
    "/history  show the conversation\n"
    "/undo     go back to before the last turn, which stays in the thread's checkpoints\n"
    "/continue go on from a pause\n"
    "/help     show this\n"
    "/quit     leave, as Ctrl-D does";

/// Prints one run's events as they arrive.
class ReplyPrinter {
 public:
  explicit ReplyPrinter(bool as_json) : as_json_(as_json) {}

  void show(const SseEvent& event) {
    const Json data = parse_json(event.data).value_or(Json());
    if (event.type == "error") outcome_ = fail(Code::node_failed, std::string(text_member(data, "message")));
    if (as_json_) return print_json({{"event", event.type}, {"data", data}});
    if (event.type == "messages" && data.is_array() && !data.empty()) show_chunk(data.front());
  }

  Result<> finish() {
    end_line();
    return outcome_;
  }

 private:
  void show_chunk(const Json& chunk) {
    const std::string_view type = text_member(chunk, "type");
    const std::string text = text_of(chunk);
    if (text.empty() || (type != "ai" && type != "AIMessageChunk")) return;
    if (text_member(chunk, "id") != message_id_) end_line();
    message_id_ = text_member(chunk, "id");
    print(text);
    is_line_open_ = !text.ends_with('\n');
  }

  void end_line() {
    if (std::exchange(is_line_open_, false)) print("\n");
  }

  const bool as_json_;
  std::string message_id_;
  bool is_line_open_ = false;
  Result<> outcome_;
};

class Conversation {
 public:
  Conversation(http::Client& client, const ChatArguments& arguments)
      : client_(client), arguments_(arguments), path_(thread_path(arguments.thread)) {}

  /// A line is a command if it is a slash and one word, so a message can start with a path.
  Result<> take(const std::string& line) {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    if (!line.starts_with('/') || !std::all_of(line.begin() + 1, line.end(), is_letter)) return say(line);
    if (line == "/history") return show_history();
    if (line == "/undo") return undo();
    if (line == "/continue") return run(Json::object());
    if (line != "/help")
      return fail(Code::invalid_argument, fmt::format("there is no command {}; try /help", line));
    note(kHelp);
    return {};
  }

 private:
  /// If the graph has asked something, the line answers its first question: as JSON if it is that.
  Result<> say(const std::string& text) {
    RESPOOL_TRY(state, latest_state());
    const Json& questions = member(state, "interrupts");
    if (!questions.empty()) {
      const Json answers = {{text_member(questions[0], "id"), parse_json(text).value_or(Json(text))}};
      return run({{"command", {{"resume", answers}}}});
    }
    const Json message = {{"role", "user"}, {"content", text}};
    return run({{"input", {{"messages", Json::array({message})}}}});
  }

  Result<> run(Json request) {
    request.update({{"assistant_id", arguments_.graph},
                    {"config", {{"configurable", {{"user_id", arguments_.user}}}}},
                    {"stream_mode", "messages-tuple"},
                    {"if_not_exists", "create"},
                    {"on_disconnect", "cancel"}});
    ReplyPrinter printer(arguments_.client.json);
    const auto on_event = [&](const SseEvent& event) { printer.show(event); };
    const auto response = client_.json({"POST", path_ + "/runs/stream", to_text(request), on_event});
    RESPOOL_CHECK(printer.finish());
    RESPOOL_CHECK(response);
    return show_pause();
  }

  Result<> show_pause() {
    RESPOOL_TRY(state, latest_state());
    const Json& questions = member(state, "interrupts");
    if (!questions.empty()) {
      note(fmt::format("The graph asks: {}\nYour next line is the answer.",
                       to_text(member(questions[0], "value"))));
    } else if (!member(state, "next").empty()) {
      note(fmt::format("Paused before {}. /continue goes on; a new message drops that step.",
                       to_text(state["next"])));
    }
    return {};
  }

  /// Null before the first turn, when the thread does not exist yet.
  Result<Json> latest_state() {
    auto state = client_.json({.target = path_ + "/state"});
    if (!state && state.error().code == Code::not_found) return Json();
    return state;
  }

  Result<> show_history() {
    RESPOOL_TRY(state, latest_state());
    if (messages_of(state).empty()) note("There are no messages yet.");
    for (const Json& message : messages_of(state)) {
      arguments_.client.json ? print_json(message) : print(describe_message(message) + '\n');
    }
    return {};
  }

  /// Follows parents, not the history's order, which also holds the turns that were undone.
  Result<std::string> checkpoint_before_last_turn(Json state) {
    while (!parent_id(state).empty()) {
      std::string parent(parent_id(state));
      if (text_member(member(state, "metadata"), "source") == "input") return parent;
      RESPOOL_TRY(earlier, client_.json({.target = path_ + "/state/" + http::url_encode(parent)}));
      state = std::move(earlier);
    }
    return std::string(checkpoint_id(state));  // the first turn's input is not yet in its values
  }

  // An empty update makes the old checkpoint the latest again, so the undo outlasts this process.
  Result<> undo() {
    RESPOOL_TRY(state, latest_state());
    if (messages_of(state).empty()) {
      note("There is nothing to undo.");
      return {};
    }
    RESPOOL_TRY(checkpoint, checkpoint_before_last_turn(std::move(state)));
    const Json update = {{"checkpoint_id", checkpoint}, {"values", nullptr}};
    RESPOOL_CHECK(client_.json({"POST", path_ + "/state", to_text(update)}));
    note("The last turn is undone.");
    return {};
  }

  http::Client& client_;
  const ChatArguments& arguments_;
  const std::string path_;
};

/// The next line that is not blank, or none at the end of the input.
std::optional<std::string> read_line() {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  for (std::string line;;) {
    if (isatty(STDIN_FILENO)) std::cerr << "> " << std::flush;
    if (!std::getline(std::cin, line)) return std::nullopt;
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) return line;
  }
}

/// A person sees an error and goes on. A script stops there, since its later lines rest on this one.
Result<> converse(Conversation conversation) {
  for (auto line = read_line(); line && *line != "/quit" && can_print(); line = read_line()) {
    auto outcome = conversation.take(*line);
    if (outcome) continue;
    if (!isatty(STDIN_FILENO)) return outcome;
    note("Error: " + outcome.error().message);
  }
  return {};
}

/// Auth handlers may hide a graph's default assistant from one who can run it, so the graphs come first.
Result<> check_graph_exists(http::Client& client, const Json& info, const std::string& graph) {
  const Json& graphs = member(info, "graphs");
  if (std::count(graphs.begin(), graphs.end(), Json(graph)) > 0) return {};
  const auto assistant = client.json({.target = "/assistants/" + http::url_encode(graph)});
  if (assistant || assistant.error().code != Code::not_found) return {};
  return fail(Code::not_found, fmt::format("there is no graph or assistant \"{}\"", graph));
}

}  // namespace

Result<> chat(const ChatArguments& arguments) {
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  const bool has_model = arguments.client.url || options.engine.models.contains(kDefaultModel);
  RESPOOL_TRY(target, Target::open(arguments.client, std::move(options)));
  // A wrong URL, key or graph shows before anything is typed.
  RESPOOL_TRY(info, target.client().json({.target = "/info"}));
  if (!arguments.graph.empty()) RESPOOL_CHECK(check_graph_exists(target.client(), info, arguments.graph));

  ChatArguments chosen = arguments;
  if (chosen.thread.empty()) chosen.thread = Stamp::fresh().uuid();
  if (chosen.graph.empty()) {
    chosen.graph = has_model ? "chatbot" : "echo";
    if (!has_model)
      note(fmt::format("No model is set, so the echo graph will repeat you.\n{}", kHowToSetModel));
  }
  note(fmt::format("Talking to {} on thread {}. Come back to it with --thread; /help lists the commands.",
                   chosen.graph, chosen.thread));
  return converse({target.client(), chosen});
}

}  // namespace respool::cli
