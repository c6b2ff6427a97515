#include "actors/jobs/jobs.h"

#include <fmt/format.h>

#include "actors/jobs/kinds.h"
#include "actors/jobs/undo.h"
#include "actors/services.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

StreamKey namespace_stream(const std::string& space, const Labels& ns) {
  return {space, StreamKind::memory, namespace_name(ns)};
}

JobRecord job_with_status(const ItemView& view, const CallId& id, JobStatus wanted, JobStatus repeated) {
  JobRecord job = job_record(view, id);
  if (job.status == wanted || job.status == repeated) return job;
  throw StorageError(Code::version_conflict, fmt::format("the job's status is \"{}\", and this needs \"{}\"",
                                                         name_of(job.status), name_of(wanted)));
}

}  // namespace

Result<QueueJob> Jobs::queueing_of(const std::string& space, const SubmitJob& order) const {
  RESPOOL_CHECK(check_space(space));
  RESPOOL_CHECK(check_labels(order.ns));
  if (!order.subject.empty()) RESPOOL_CHECK(check_name("a user's id", order.subject, kMaxIdBytes));
  RESPOOL_TRY(task, rules_of(order.kind).check(services_, order.task));
  JobSpec job{.kind = order.kind,
              .target = std::move(task.target),
              .task_hash = format_uuid(hash_uuid(task.text)),
              .subject = order.subject};
  return QueueJob{std::move(job), std::move(task.text), order.waits};
}

template <class Command>
void Jobs::send(const StoreCaller& caller, const Labels& ns, const CallId& id, Command command,
                Callback<Job> done) {
  const auto then_read = [this, caller, id,
                          done = std::move(done)](const Result<typename Command::Reply>& reply) {
    reply ? perform(caller, GetJob{id}, done) : done(fail(reply.error()));
  };
  const StreamKey stream = namespace_stream(caller.space, ns);
  services_.gateway.deliver(
      make_letter(stream, share_of(caller.space, {}, stream.name), std::move(command), then_read));
}

void Jobs::perform(const StoreCaller& caller, const SubmitJob& order, Callback<Job> done) {
  auto command = queueing_of(caller.space, order);
  if (!command) return done(fail(command.error()));
  if (const ThreadId& thread = caller.origin.thread) {
    if (const auto sound = check_id(thread.text); !sound) return done(fail(sound.error()));
  }
  // One id in two namespaces must name two jobs. New ids rise, so that their rows share the index's last
  // page.
  const CallId id{order.id ? format_uuid(hash_uuid(namespace_name(order.ns) + order.id.text))
                           : Stamp::fresh().checkpoint_after({}).text};
  JsonWriter messages;
  Value::of(order.messages).write(messages);
  command->job.id = id;
  command->job.thread = caller.origin.thread;
  command->job.messages = messages.take();
  send(caller, order.ns, id, std::move(*command), std::move(done));
}

const std::map<std::string, Json>& Jobs::declared_extractors() const { return services_.options.extractors; }

void Jobs::hand_off(const SubmitJob& order, const OutsideCall& call, Callback<Answer> done) {
  const RunContext& run = *call.run;
  auto command = queueing_of(run.space, order);
  if (!command) return done(fail(command.error()));
  command->job.id = {call.id};
  command->job.subject = run.subject;
  command->job.thread = run.thread;
  command->job.handoffs = {{{call.id}, run.id, call.task, call.key}};
  command->may_join = true;
  command->waits =
      order.waits || run.deletes_thread;  // or the messages would be gone before the job read them
  const auto answer = [id = call.id, done = std::move(done)](const Result<std::optional<Error>>& failure) {
    if (!failure) return done(fail(failure.error()));
    if (!*failure) return done(Answer{blob_of({{"job_id", id}})});
    done(fail((*failure)->code, fmt::format("job {} changed nothing: {}", id, (*failure)->message)));
  };
  services_.gateway.deliver(
      make_letter(namespace_stream(run.space, order.ns), {}, std::move(*command), answer));
}

void Jobs::perform(const StoreCaller& caller, const GetJob& query, Callback<Job> done) {
  services_.store.read<Job>(
      caller.space, [query](const ItemView& view) { return read_items(view, query); }, std::move(done));
}

void Jobs::perform(const StoreCaller& caller, const ListJobs& query, Callback<std::vector<Job>> done) {
  if (const auto sound = check_prefix(query.ns); !sound) return done(fail(sound.error()));
  services_.store.read<std::vector<Job>>(
      caller.space, [query](const ItemView& view) { return read_items(view, query); }, std::move(done));
}

void Jobs::perform(const StoreCaller& caller, const RetryJob& retry, Callback<Job> done) {
  using Again = std::pair<Labels, QueueJob>;
  const auto read = [retry](const ItemView& view) {
    const JobRecord job = job_with_status(view, retry.id, JobStatus::failed, JobStatus::pending);
    return Again{job.ns, {job.spec, task_of(view, job), retry.waits}};
  };
  services_.store.read<Again>(caller.space, read,
                              [this, caller, done = std::move(done)](const Result<Again>& again) {
                                again ? send(caller, again->first, again->second.job.id, again->second, done)
                                      : done(fail(again.error()));
                              });
}

void Jobs::perform(const StoreCaller& caller, const UndoJob& undo, Callback<Job> done) {
  using Undoing = std::pair<Labels, TakeBackJob>;
  const auto read = [undo](const ItemView& view) {
    const JobRecord job = job_with_status(view, undo.id, JobStatus::succeeded, JobStatus::undone);
    if (job.status == JobStatus::undone) return Undoing{job.ns, {job.spec.id}};
    return Undoing{job.ns, {job.spec.id, changes_that_undo(view, job)}};
  };
  services_.store.read<Undoing>(
      caller.space, read, [this, caller, done = std::move(done)](const Result<Undoing>& undoing) {
        undoing ? send(caller, undoing->first, undoing->second.job, undoing->second, done)
                : done(fail(undoing.error()));
      });
}

void Jobs::perform(const StoreCaller& caller, const Extract& extract, Callback<Extracted> done) {
  auto extractor = Extractor::of(extract);
  if (!extractor) return done(fail(extractor.error()));
  if (const auto known = services_.outside.check_model(extract.rules->model); !known)
    return done(fail(known.error()));
  const auto ask = [this, share = share_of(caller.space, {}, "extract")](ChatRequest request,
                                                                         Callback<Json> then) {
    services_.outside.ask_model_off_thread(std::move(request), share, Priority::extraction, {},
                                           std::move(then));
  };
  run_extractor(std::make_shared<Extractor>(std::move(*extractor)), ask,
                [reply = Reply<Extracted>(std::move(done))](Extracted result) { reply(std::move(result)); });
}

}  // namespace respool
