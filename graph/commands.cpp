#include "graph/commands.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "events/fields.h"
#include "events/value_marks.h"
#include "graph/hosted/orders.h"
#include "graph/interrupts.h"
#include "graph/reducers.h"
#include "graph/saver/native_form.h"
#include "graph/superstep.h"
#include "graph/views.h"

namespace respool {
namespace {

Blob blob_unless_empty(const Json& json) { return json.empty() ? Blob() : blob_of(json); }

/// A thread's metadata names the graph of its last run, as clients expect when they search.
ThreadDescribed described_for(ThreadDescribed about, const RunSpec& run) {
  Json metadata = from_text(about.metadata);
  metadata["graph_id"] = run.graph;
  metadata["assistant_id"] = assistant_id_of(run);
  about.metadata = to_text(metadata);
  about.graph = run.graph;
  about.assistant = run.assistant;
  if (about.subject.empty()) about.subject = run.subject;
  return about;
}

Result<std::string> checked_metadata(const Json& metadata) {
  std::string text = metadata.is_null() ? "{}" : to_text(metadata);
  if (text.size() <= kMaxMetadataBytes) return text;
  return fail(Code::too_large, fmt::format("a thread's metadata is limited to {} bytes", kMaxMetadataBytes));
}

/// Context and config are left out: they may hold secrets, and a client may renew those between tries.
std::string hash_of_request(const Graph& graph, const StartRun& command) {
  Json request = {graph.name,     command.assistant, command.input,
                  command.resume, command.update,    command.from.text};
  for (const Destination& to : command.go_to) request.push_back({to.node, json_of(to.arg)});
  return format_uuid(hash_uuid(to_text(request)));
}

Result<> check_can_queue(const Thread& thread, const Graph& graph, const StartRun& command,
                         const ThreadId& id) {
  if (!thread.exists && !command.creates_thread) return fail(no_thread(id));
  RESPOOL_CHECK(check_same_kind(thread, graph));
  if (!thread.queue.empty() && command.multitask == Multitask::reject) return fail(run_in_progress());
  if (thread.queue.size() >= kMaxRunsPerThread) {
    return fail(Code::overloaded, fmt::format("the thread already has {} runs waiting", kMaxRunsPerThread));
  }
  if (command.from && !thread.find("", command.from)) return fail(no_checkpoint(command.from));
  const bool has_command = !command.resume.is_null() || !command.update.is_null() || !command.go_to.empty();
  if (has_command && !command.input.is_null())
    return fail(Code::invalid_argument, "give a run input or a command, not both");
  return {};
}

/// A misspelt name would let a run pass the place where a person was to approve it.
Result<> check_pauses(const Graph& graph, const std::optional<Names>& nodes) {
  for (const std::string& node : nodes.value_or(Names())) {
    if (graph.is_hosted || node == "*" || graph.find_node(node)) continue;
    return fail(Code::invalid_argument,
                fmt::format("cannot pause at \"{}\"{}", node, hint(node, graph.node_names())));
  }
  return {};
}

std::string user_of_run(const Thread& thread, const StartRun& command) {
  for (const Json* place : {&command.configurable, &command.metadata}) {
    if (std::string user = user_of(*place); !user.empty()) return user;
  }
  return thread.about.subject;
}

Result<RunSpec> spec_of(const Thread& thread, const Graph& graph, const StartRun& command, Stamp& stamp) {
  RESPOOL_CHECK(check_pauses(graph, command.interrupt_before));
  RESPOOL_CHECK(check_pauses(graph, command.interrupt_after));
  RESPOOL_TRY(edit, graph.is_hosted ? as_given(command.update, command.go_to)
                                    : to_result(graph, command.update, command.go_to, stamp));
  Json configurable = command.configurable;
  const bool has_secrets = !take_secrets(configurable).is_null();
  RunSpec run{.id = command.id ? command.id : RunId{stamp.uuid()},
              .graph = graph.name,
              .graph_version = graph.version,
              .subject = user_of_run(thread, command),
              .resume = command.resume.is_null() ? Blob() : blob_of(command.resume),
              .update = std::move(edit.writes),
              .go_to = std::move(edit.targets),
              .from = command.from,
              .configurable = blob_unless_empty(configurable),
              .metadata = blob_unless_empty(command.metadata),
              .has_private_values = has_secrets || !command.context.empty(),
              .recursion_limit = command.recursion_limit,
              .durability = command.durability,
              .multitask = command.multitask,
              .interrupt_before = command.interrupt_before,
              .interrupt_after = command.interrupt_after,
              .deletes_thread = command.deletes_thread,
              .assistant = command.assistant,
              .stored_context = blob_unless_empty(command.stored_context),
              .webhook = command.webhook,
              .streaming = command.listener.streaming,

              .traceparent = command.traceparent,
              .tags = command.tags};
  if (command.delay > Duration(0)) run.not_before = stamp.now() + command.delay;
  if (command.id) run.request_hash = hash_of_request(graph, command);
  if (command.input.is_null()) return run;
  RESPOOL_TRY(input,
              graph.is_hosted ? as_given(command.input) : to_input_writes(graph, command.input, stamp));
  run.input = std::move(input);
  return run;
}

/// Naming a checkpoint means taking its step again, unless the run answers the latest, or the latest was
/// saved for this very purpose.
bool forks(const Thread& thread, const Checkpoint& base, const RunSpec& run) {
  if (!run.from) return false;
  if (&base != thread.latest()) return true;
  return !run.resume && base.header.source != Source::update && base.header.source != Source::fork;
}

Result<ThreadEvents> continue_from(const Graph& graph, const Checkpoint& base, const RunSpec& run,
                                   const Placement& place) {
  RESPOOL_CHECK(check_can_resume(graph, place.thread, base));
  ThreadEvents events;
  std::optional<Checkpoint> fork;
  if (forks(place.thread, base, run)) {
    fork = {.header = fork_checkpoint(base, place).header, .values = base.values};
    events.emplace_back(CheckpointSaved{fork->header});
  }
  if (run.resume) {
    RESPOOL_TRY(answers,
                fork ? answer_again(base, fork->header, run.resume) : answer(place.thread, base, run.resume));
    std::ranges::move(answers, std::back_inserter(events));
  }
  if (!run.update.empty() || !run.go_to.empty()) {
    RESPOOL_TRY(amended, amend(graph, fork ? *fork : base, {run.update, run.go_to}, place.stamp));
    events.emplace_back(std::move(amended));
  }
  return events;
}

}  // namespace

Error no_thread(const ThreadId& id) {
  return {Code::not_found, fmt::format("there is no thread \"{}\"", id.text)};
}

Error no_checkpoint(const CheckpointId& id) {
  return {Code::not_found, fmt::format("the thread has no checkpoint \"{}\"", id.text)};
}

Result<> check_same_kind(const Thread& thread, const Graph& graph) {
  if (!graph.is_hosted && thread.has_client) return fail(run_by_client());
  if (!graph.is_hosted || thread.has_client || !thread.latest()) return {};
  return fail(Code::invalid_argument,
              fmt::format("the thread has the checkpoints of a native graph, which the Python graph \"{}\" "
                          "cannot read; give it another thread",
                          graph.name));
}

Error run_by_client() {
  return {Code::invalid_argument, "a Python graph saves this thread, so only that graph can run or edit it"};
}

Error run_in_progress() {
  return {Code::thread_busy, "the thread has a run in progress; wait for it or cancel it"};
}

Error context_lost() {
  return {Code::context_lost,
          "a restart cut the run off, and its context and secrets are never stored; run the thread again "
          "with them and no input"};
}

Result<const Run*> find_run(const Thread& thread, const ThreadId& thread_id, const RunId& id) {
  if (!thread.exists) return fail(no_thread(thread_id));
  if (const Run* run = thread.find(id)) return run;
  return fail(Code::not_found, fmt::format("the thread has no run \"{}\"", id.text));
}

std::string user_of(const Json& object) {
  const Json& user = member(object, "user_id");
  return user.is_number() ? to_text(user) : std::string(text_member(object, "user_id"));
}

Result<ThreadEvents> decide(const Thread& thread, const CreateThread& command, const Setting& setting) {
  if (thread.exists && command.may_exist) return ThreadEvents();
  if (thread.exists)
    return fail(Code::already_exists, fmt::format("thread \"{}\" already exists", setting.thread_id.text));
  RESPOOL_TRY(metadata, checked_metadata(command.metadata));
  const ThreadDescribed about{.metadata = std::move(metadata),
                              .graph = std::string(text_member(command.metadata, "graph_id")),
                              .subject = user_of(command.metadata),
                              .life = command.life ? command.life : setting.default_life};
  RESPOOL_TRY(events, take_supersteps({.exists = true, .about = about}, command.supersteps, setting));
  events.insert(events.begin(), about);
  return std::move(events);
}

Result<ThreadEvents> decide(const Thread& thread, const PatchThread& command, const Setting& setting) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  ThreadDescribed about = thread.about;
  Json merged = from_text(about.metadata);
  if (command.metadata.is_object()) merged.update(command.metadata);
  RESPOOL_TRY(metadata, checked_metadata(merged));
  about.metadata = std::move(metadata);
  if (!thread.latest() && thread.queue.empty()) about.graph = text_member(merged, "graph_id");
  if (about.subject.empty()) about.subject = user_of(merged);
  if (command.life) about.life = command.life;
  return ThreadEvents{std::move(about)};
}

Result<ThreadEvents> decide(const Thread& thread, const DeleteThread& /*command*/, const Setting& setting) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  return ThreadEvents{ThreadDeleted{}};
}

Result<ThreadEvents> decide(const Thread& thread, const StartRun& command, const Setting& setting) {
  RESPOOL_TRY(graph, setting.graphs.find(command.graph));
  if (const Run* earlier = command.id ? thread.find(command.id) : nullptr) {
    if (earlier->spec.request_hash == hash_of_request(*graph, command)) return ThreadEvents();
    return fail(Code::already_exists, "this Idempotency-Key has been used for another run; use a new one");
  }
  RESPOOL_CHECK(check_can_queue(thread, *graph, command, setting.thread_id));
  RESPOOL_TRY(run, spec_of(thread, *graph, command, setting.stamp));
  ThreadEvents events;
  const bool learns_subject = thread.about.subject.empty() && !run.subject.empty();
  const bool is_as_before = thread.about.graph == run.graph && thread.about.assistant == run.assistant;
  if (!is_as_before || !thread.latest() || learns_subject || command.deletes_thread) {
    RESPOOL_TRY(metadata, checked_metadata(command.thread_metadata));
    const ThreadDescribed fresh{.metadata = std::move(metadata), .life = setting.default_life};
    ThreadDescribed about = described_for(thread.exists ? thread.about : fresh, run);
    if (command.deletes_thread) about.life = ThreadLife{command.kept_for};
    events.emplace_back(std::move(about));
  }
  events.emplace_back(RunQueued{std::move(run)});
  return events;
}

Result<std::vector<RunId>> runs_to_cancel(const Thread& thread, const CancelRuns& command,
                                          const ThreadId& id) {
  if (!thread.exists) return fail(no_thread(id));
  std::vector<RunId> chosen;
  std::ranges::copy_if(thread.queue, std::back_inserter(chosen), [&](const RunId& run) {
    const RunStatus status = thread.find(run)->status;
    return status == command.status.value_or(status) &&
           (command.runs.empty() || std::ranges::count(command.runs, run) > 0);
  });
  return chosen;
}

Result<ThreadEvents> open_run(const Thread& thread, const Graph& graph, const RunSpec& run,
                              const Blob& labels, Stamp& stamp) {
  RESPOOL_CHECK(check_same_kind(thread, graph));
  const Checkpoint* base = thread.find("", run.from);
  if (run.from && !base) return fail(no_checkpoint(run.from));  // deleted while the run waited
  if (graph.is_hosted) return open_hosted_run(thread, base, run);
  const Placement place{.thread = thread,
                        .stamp = stamp,
                        .run = run.id,
                        .labels = labels,
                        .stop = last_step_from(base, run.recursion_limit),
                        .hidden = run.durability == Durability::exit};
  if (run.input) {
    ThreadEvents events;
    events.emplace_back(input_checkpoint(graph, base, *run.input, place));
    return events;
  }
  if (!base) return fail(Code::invalid_argument, "the thread is empty, so a run needs input");
  if (thread.lacks_context && !run.has_private_values) return fail(context_lost());
  return continue_from(graph, *base, run, place);
}

Blob labels_of(const RunSpec& run) {
  static const std::set<std::string, std::less<>> own = {"source",        "step",          "parents",
                                                         "run_id",        "thread_id",     "graph_id",
                                                         "graph_version", "checkpoint_id", "checkpoint_ns"};
  JsonWriter out;
  out.begin_object().key("graph_id").text(run.graph).key("graph_version").text(run.graph_version);
  const Json metadata = json_of(run.metadata);
  const Json configurable = json_of(run.configurable);
  for (const Json* source : {&metadata, &configurable}) {
    for (auto item = source->begin(); item != source->end(); ++item) {
      const bool is_plain = !item->is_structured() && !item->is_null() && !item.key().starts_with("__");
      const bool is_taken =
          own.contains(item.key()) || (source == &configurable && metadata.contains(item.key()));
      if (is_plain && !is_taken) out.key(item.key()).json(*item);
    }
  }
  return Blob(out.end_object().take());
}

ThreadStatus status_of(const Thread& thread, bool last_run_failed) {
  if (!thread.queue.empty()) return ThreadStatus::busy;
  const Checkpoint* latest = thread.latest();
  const bool is_unfinished = latest && has_next(*latest);
  if (last_run_failed && (!is_unfinished || questions_at(thread, *latest).empty()))
    return ThreadStatus::error;
  return is_unfinished ? ThreadStatus::interrupted : ThreadStatus::idle;
}

StatusChanged status_change(const Thread& thread, ThreadStatus status, const GraphSet& graphs) {
  if (status == ThreadStatus::busy || thread.has_client) return {status};
  return {status, value_marks(latest_values(thread, graphs))};
}

}  // namespace respool
