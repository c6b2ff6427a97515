#include "load/scenario.h"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "events/limits.h"

namespace respool::load {
namespace {

constexpr double kLeastAmount = 0.001;
constexpr double kMostAmount = 1e7;
constexpr std::int64_t kMostUsers = 1'000'000;
constexpr std::int64_t kMostTurns = 1'000'000'000;

constexpr std::string_view kProfileSchema = R"({"title": "Profile", "type": "object", "properties": {
  "name": {"type": "string"}, "interests": {"type": "array", "items": {"type": "string"}}}})";

std::optional<double> read_amount(Fields& fields, std::string_view key, double least = kLeastAmount) {
  return fields.has(key) ? std::optional(fields.number(key, 1, least, kMostAmount)) : std::nullopt;
}

std::optional<std::size_t> read_size(Fields& fields, std::string_view key, std::int64_t most) {
  return fields.has(key) ? std::optional<std::size_t>(fields.integer(key, 1, 1, most)) : std::nullopt;
}

std::string read_template(Fields& fields, std::string_view key) {
  return fields.has(key) ? to_text(fields.any(key)) : "";
}

std::string read_stream_mode(Fields& fields, std::string_view key, const std::string& fallback) {
  const std::vector<std::string> modes = {"messages-tuple", "messages", "values", "updates", "custom"};
  const auto chosen = fields.choice(key, modes);
  return chosen ? modes[*chosen] : fallback;
}

void read_run(Fields& fields, Activity& activity) {
  activity.graph = fields.text("graph", activity.graph);
  activity.input = read_template(fields, "input");
  activity.proof =
      fields.choice<Proof>("check").value_or(activity.input.empty() ? activity.proof : Proof::runs);
  const bool sends_text = activity.input.empty() || activity.input.find(R"("{{text}}")") != std::string::npos;
  if (activity.proof == Proof::messages && !sends_text)
    fields.refuse("check",
                  R"(can be "messages" only if a message of the input is just "{{text}}"; use "runs")");
}

void read_request(Fields& fields, Activity& activity) {
  activity.body = read_template(fields, "body");
  activity.method = boost::to_upper_copy(fields.text("method", activity.body.empty() ? "GET" : "POST"));
  activity.path = fields.required_text("path");
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (!activity.path.starts_with('/') || !std::ranges::all_of(activity.path, is_plain))
    fields.refuse("path", "must start with / and be percent-encoded");
  if (activity.method.empty() || !std::ranges::all_of(activity.method, is_plain))
    fields.refuse("method", "must be one word, such as GET");
}

/// `usual` holds what the top of the file says for every activity.
Activity read_activity(Fields& fields, const Activity& usual) {
  Activity activity = usual;
  if (!fields.has("action")) fields.refuse("action", R"(is required, such as action = "chat")");
  activity.action = fields.choice<Action>("action").value_or(Action::chat);
  activity.name = fields.text("name", name_of(activity.action));
  activity.weight = read_amount(fields, "weight").value_or(1);
  if (activity.runs_graph()) read_run(fields, activity);
  if (activity.action == Action::stream) {
    const std::string mode = usual.stream_mode.empty() ? "messages-tuple" : usual.stream_mode;
    activity.stream_mode = read_stream_mode(fields, "mode", mode);
  }
  if (activity.action == Action::memory_add) activity.infers = fields.flag("infer", true);
  if (activity.action == Action::extract)
    activity.schema = fields.has("schema") ? fields.object("schema") : from_text(kProfileSchema);
  if (activity.action == Action::request) read_request(fields, activity);
  fields.refuse_unknown();
  return activity;
}

std::vector<Activity> read_mix(Fields& fields) {
  Activity usual{.graph = fields.text("graph", "echo"),
                 .stream_mode = read_stream_mode(fields, "stream", ""),
                 .proof = fields.choice<Proof>("check").value_or(Proof::messages)};
  usual.action = usual.stream_mode.empty() ? Action::chat : Action::stream;
  usual.name = name_of(usual.action);
  std::vector<Activity> mix;
  for (Fields& entry : fields.children("mix")) mix.push_back(read_activity(entry, usual));
  return mix.empty() ? std::vector{usual} : mix;
}

/// These settings may each come from a file or from the command line, so a message names no place.
Result<> check_agreement(const Scenario& scenario) {
  const auto refuse = [](std::string message) { return fail(Code::invalid_argument, std::move(message)); };
  const bool is_open = scenario.rate || scenario.finds_rate;
  if (is_open && (scenario.turns || scenario.think > 0 || scenario.speed))
    return refuse("a rate sets when turns start, so it cannot go with turns, think or speed");
  if (scenario.speed && (scenario.think > 0 || scenario.ramp))
    return refuse("a speed plays turns at their recorded times, so it cannot go with think or ramp");
  if (scenario.ramp && scenario.duration && *scenario.ramp > *scenario.duration)
    return refuse("the ramp is part of the duration, so it cannot be longer");
  const Thresholds& limits = scenario.thresholds;
  if (scenario.finds_rate && !limits.max_p99_ms && !limits.max_first_token_ms)
    return refuse("a search for the highest rate needs a limit: give --max-p99-ms or --max-first-token-ms");
  if (scenario.finds_rate && limits.min_rate)
    return refuse("a search tries low rates too, so it cannot go with min_rate");
  for (const Activity& activity : scenario.mix) {
    const bool reads = activity.action == Action::history || activity.action == Action::store_get;
    if (reads && !scenario.writer_for(activity)) {
      return refuse(fmt::format("the mix has {} but no {}, so there would be nothing to read",
                                name_of(activity.action),
                                activity.action == Action::history ? "chat or stream" : "store_put"));
    }
  }
  return {};
}

}  // namespace

const Activity* Scenario::writer_for(const Activity& reading) const {
  const auto found = std::ranges::find_if(mix, [&](const Activity& other) {
    return (reading.action == Action::history && other.runs_graph()) ||
           (reading.action == Action::store_get && other.action == Action::store_put);
  });
  return found == mix.end() ? nullptr : &*found;
}

bool Scenario::is_only_echo() const {
  return std::ranges::all_of(mix, [](const Activity& activity) {
    return activity.action == Action::history || (activity.runs_graph() && activity.graph == "echo");
  });
}

Result<Scenario> read_scenario(Fields fields) {
  Scenario scenario{.users = read_size(fields, "users", kMostUsers),
                    .turns = read_size(fields, "turns", kMostTurns),
                    .turns_per_thread = read_size(fields, "turns_per_thread", kMostTurns),
                    .message_bytes = read_size(fields, "message_bytes", kMaxBodyBytes).value_or(200),
                    .duration = read_amount(fields, "duration"),
                    .rate = read_amount(fields, "rate"),
                    .speed = read_amount(fields, "speed"),
                    .ramp = read_amount(fields, "ramp", 0),
                    .think = read_amount(fields, "think", 0).value_or(0),
                    .finds_rate = fields.flag("find_rate"),
                    .mix = read_mix(fields),
                    .thresholds = {read_amount(fields, "max_p50_ms"), read_amount(fields, "max_p99_ms"),
                                   read_amount(fields, "max_first_token_ms"), read_amount(fields, "min_rate"),
                                   fields.number("max_error_rate", 0, 0, 1)}};
  fields.refuse_unknown();
  RESPOOL_CHECK(fields.status());
  RESPOOL_CHECK(check_agreement(scenario));
  return scenario;
}

}  // namespace respool::load
