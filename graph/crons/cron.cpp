#include "graph/crons/cron.h"

#include <array>

#include "events/stream.h"
#include "graph/crons/schedule.h"
#include "graph/run_body.h"

namespace respool {
namespace {

constexpr auto kPayloadKeys = std::to_array<const char*>(
    {"input", "command", "config", "context", "interrupt_before", "interrupt_after", "multitask_strategy",
     "durability", "checkpoint_during", "webhook", "stream_mode", "stream_subgraphs", "stream_resumable"});

// Of the payload, and never shown: what a project's handlers let the cron's runs do.
constexpr const char* kGranted = "granted";

void on(Cron& cron, const CronSet& event, Time time) {
  if (!cron.exists) cron.created_at = time;
  cron.exists = true;
  cron.updated_at = time;
  cron.spec = event.spec;
  cron.next = event.next;
}

void on(Cron& cron, const CronFired& event, Time /*time*/) {
  cron.firing = Firing{.at = event.at, .holds_thread = !cron.spec.thread && !cron.spec.keeps_threads};
  cron.next = event.next;
}

void on(Cron& cron, const FiringDelivered& event, Time /*time*/) {
  cron.last_error = event.error;
  if (cron.firing && cron.firing->holds_thread) {
    cron.firing->is_delivered = true;
  } else {
    cron.firing.reset();
  }
}

void on(Cron& cron, const FiringReleased& /*event*/, Time /*time*/) { cron.firing.reset(); }

void on(Cron& cron, const CronDeleted& /*event*/, Time /*time*/) { cron = {}; }

Result<std::optional<Time>> next_firing(const CronSpec& spec, Time after) {
  RESPOOL_TRY(schedule, Schedule::parse(spec.schedule, spec.timezone));
  const auto next = schedule.next_after(after);
  return spec.enabled && (!spec.end_time || next <= spec.end_time) ? next : std::nullopt;
}

Result<StartRun> run_of_payload(const Json& payload) {
  Fields fields(payload);
  StartRun run = read_run_fields(fields);
  RESPOOL_CHECK(fields.status());
  run.input = member(payload, "input");
  run.stored_context = std::exchange(run.context, nullptr);
  run.creates_thread = true;
  const Json& granted = member(payload, kGranted);
  if (granted.is_null()) return run;
  Clearance clearance;
  for (const Json& filter : member(granted, "threads")) RESPOOL_CHECK(clearance.threads.narrow(filter));
  run.clearance = std::make_shared<const Clearance>(std::move(clearance));
  run.thread_metadata = member(granted, "thread_metadata");
  return run;
}

/// Decides a run on an empty thread, so that a mistake shows now and not at the first firing.
Result<> rehearse(const CronSpec& spec, const Json& payload, const GraphSet& graphs, Stamp& stamp) {
  RESPOOL_TRY(run, run_of_payload(payload));
  if (!graphs.find(spec.graph)) return {};  // such a cron must still be easy to turn off
  run.graph = spec.graph;
  return decide(Thread(), run, {spec.thread, graphs, stamp}).map([](const ThreadEvents& /*events*/) {});
}

void read_timing(Fields& fields, CronSpec& spec) {
  spec.schedule =
      spec.schedule.empty() ? fields.required_text("schedule") : fields.text("schedule", spec.schedule);
  spec.timezone = fields.text("timezone", spec.timezone);
  spec.enabled = fields.flag("enabled", spec.enabled);
  if (fields.has("on_run_completed"))
    spec.keeps_threads = is_chosen(fields, "on_run_completed", "delete", "keep");
  if (fields.json().contains("end_time")) spec.end_time.reset();
  if (!fields.has("end_time")) return;
  const auto end = parse_time(fields.text("end_time"));
  if (!end) return fields.refuse("end_time", end.error().message);
  spec.end_time = *end;
}

std::string firing_id(const Cron& cron, const std::string& id) {
  return format_uuid(hash_uuid(id + iso_time(cron.firing.value_or(Firing()).at)));
}

Json time_or_null(const std::optional<Time>& time) { return time ? Json(iso_time(*time)) : Json(); }

}  // namespace

Error no_cron() { return {Code::not_found, "there is no such cron"}; }

bool clears_cron(const ClearancePtr& clearance, const Cron& cron) {
  return !clearance || !cron.exists ||
         clearance->crons.admits(member(from_text(cron.spec.payload), "metadata"));
}

Result<CronEvents> decide(const Cron& cron, const SetCron& command, const GraphSet& graphs, Stamp& stamp) {
  if (!cron.exists && !command.basis) return fail(no_cron());
  CronSpec spec = command.basis.value_or(cron.spec);
  Fields fields(command.body);
  read_timing(fields, spec);
  Json payload = from_text(spec.payload);
  for (const char* key : kPayloadKeys) {
    if (fields.has(key)) payload[key] = fields.any(key);
  }
  payload["metadata"] = overlaid(payload.value("metadata", Json::object()), fields.object("metadata"));
  if (command.clearance && fields.has("config")) {
    payload[kGranted] = {{"threads", command.clearance->threads.sources()},
                         {"thread_metadata", fields.object("thread_metadata")}};
  }
  RESPOOL_CHECK(fields.status());
  RESPOOL_CHECK(check_configuration(payload));
  RESPOOL_CHECK(rehearse(spec, payload, graphs, stamp));
  spec.payload = to_text(payload);
  // A firing that is due must not be lost to a change that arrives just before it.
  const bool is_due = cron.next && *cron.next <= stamp.now();
  RESPOOL_TRY(next, next_firing(spec, is_due ? *cron.next - Duration(1) : stamp.now()));
  return CronEvents{CronSet{std::move(spec), next}};
}

Result<CronEvents> decide(const Cron& cron, const DeleteCron& /*command*/) {
  if (!cron.exists) return fail(no_cron());
  return CronEvents{CronDeleted{}};
}

std::optional<CronFired> fire(const Cron& cron, Time now) {
  if (cron.firing || !cron.next || *cron.next > now) return std::nullopt;
  return CronFired{*cron.next, next_firing(cron.spec, now).value_or(std::nullopt)};
}

ThreadId thread_of_firing(const Cron& cron, const std::string& id) {
  return cron.spec.thread ? cron.spec.thread : ThreadId{firing_id(cron, id + " thread")};
}

Result<StartRun> run_of_firing(const Cron& cron, const std::string& id) {
  RESPOOL_TRY(run, run_of_payload(from_text(cron.spec.payload)));
  run.id = {firing_id(cron, id)};
  run.metadata["cron_id"] = id;
  if (!cron.spec.user.empty()) run.configurable["user_id"] = cron.spec.user;
  run.assistants = cron.spec.assistants;
  run.creates_thread = !cron.spec.thread;
  run.deletes_thread = cron.firing && cron.firing->holds_thread;
  run.kept_for = from_seconds(kMaxDelaySeconds);
  run.waits = false;
  return std::move(run);
}

Json cron_json(const Cron& cron, const std::string& id) {
  const CronSpec& spec = cron.spec;
  Json payload = from_text(spec.payload);
  payload.erase(kGranted);
  const std::string user =
      spec.user.empty() ? user_of(member(member(payload, "config"), "configurable")) : spec.user;
  const auto& error = cron.last_error;
  return {
      {"cron_id", id},
      {"assistant_id", member(payload, "assistant_id")},
      {"thread_id", text_or_null(spec.thread.text)},
      {"on_run_completed", spec.thread ? Json() : Json(spec.keeps_threads ? "keep" : "delete")},
      {"schedule", spec.schedule},
      {"timezone", text_or_null(spec.timezone)},
      {"end_time", time_or_null(spec.end_time)},
      {"next_run_date", time_or_null(cron.next)},
      {"enabled", spec.enabled},
      {"created_at", iso_time(cron.created_at)},
      {"updated_at", iso_time(cron.updated_at)},
      {"user_id", text_or_null(user)},
      {"metadata", member(payload, "metadata")},
      {"payload", payload},
      {"last_error", error ? Json{{"error", name_of(error->code)}, {"message", error->message}} : Json()}};
}

void apply(Cron& cron, const CronEvent& event, Time time) {
  std::visit([&](const auto& typed) { on(cron, typed, time); }, event);
}

std::optional<Time> due_of(const Cron& cron) { return cron.firing ? kDueAtRestart : cron.next; }

}  // namespace respool
