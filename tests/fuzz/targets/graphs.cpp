// The parsers of graphs, their messages, their schedules and their exports.

#include "graph/crons/schedule.h"
#include "graph/files/load.h"
#include "graph/nodes/template.h"
#include "graph/replay/export_file.h"
#include "graph/replay/steps.h"
#include "tests/fuzz/targets/samples.h"
#include "tests/fuzz/targets/target.h"

namespace respool::fuzz {
namespace {

using namespace std::string_literals;

bool schedule(std::string_view input) {
  constexpr Time kBeforeClocksChange{std::chrono::seconds(1'806'190'000)};
  const auto parsed = Schedule::parse(input, input.size() % 2 == 0 ? "" : "Europe/Berlin");
  if (!parsed) return false;
  const auto first = parsed->next_after(kBeforeClocksChange);
  require(first > kBeforeClocksChange, "a schedule that is taken fires");
  require(parsed->next_after(*first) > first, "firings go forward");
  return true;
}

bool prompt_template(std::string_view input) {
  const auto [values, source] = two_parts(input);
  const auto parsed = Template::parse(std::string(source));
  if (!parsed) return false;
  const Json state = json_or_null(values);
  const Lookup lookup = [&](std::string_view name) { return LazyJson::borrowed(state).child(name); };
  const std::string text = parsed->render(lookup);
  require(source.find("{{") != std::string_view::npos || text == source, "plain text stays as it is");
  parsed->first_blank(lookup);
  parsed->variables();
  return true;
}

bool graph_file(std::string_view input) {
  const auto graph = parse_graph_file(input.starts_with('{') ? "graph.json" : "graph.toml", input);
  require(graph || graph.error().message.find("graph.") != std::string::npos, "a mistake names its file");
  return graph.has_value();
}

bool export_file(std::string_view input) {
  const auto recording = read_export(input);
  if (!recording) return false;
  const std::string clean = write_export(*recording);
  require(write_export(read_export(clean).value()) == clean, "an export reads back as it was written");
  for (const auto& shown : {describe_steps(*recording, {}), describe_changes(*recording, {}, {})})
    require(!shown || is_json(*shown), "what was imported can be shown");
  return true;
}

constexpr const char* kGraphSeed = R"(
start = "note"
private = ["found"]
channels = { messages = "messages", count = "sum", found = "ephemeral" }

[nodes.note]
kind = "write"
namespace = ["notes", "{{user_id}}"]
value = { count = { "$path" = "count" } }
next = ["find", "answer"]

[nodes.find]
kind = "search"
namespace = ["notes"]
filter = { count = { "$gte" = 1 } }
channel = "found"

[nodes.answer]
kind = "model"
system = "{{#found}}{{key}}{{/found}}"
next = "add"

[nodes.add]
kind = "set"
values.count = 1
next = { when = { count = { "$lt" = 3 } }, to = "note" }
)";

}  // namespace

Targets graph_targets() {
  return {
      {"schedule", schedule, {"*/15 2-4,22 L jan-mar MON-fri"s, "30 2 29 2 *"s, "@daily"s, "@every 90s"s}},
      {"template",
       prompt_template,
       {R"({"a":[{"b":"x"},2],"c":""})"
        "\n{{! note }}\n {{#a}}\n{{b}} {{.}}{{/a}}{{^c}}{{{a.-1}}}{{&c}}{{/c}}"s}},
      {"graph_file", graph_file, {kGraphSeed}},
      {"export_file",
       export_file,
       {write_export(sample_recording())},
       {R"({"respool_export":1,"thread_id":"sample","events":6.66667e26})"}}};
}

}  // namespace respool::fuzz
