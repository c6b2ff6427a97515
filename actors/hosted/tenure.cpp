#include "actors/hosted/tenure.h"

#include <fmt/format.h>

#include "events/msgpack.h"
#include "graph/saver/native_form.h"

namespace respool {
namespace {

template <class Body>
Body body_of(const WorkerNote& note) {
  Body body{};
  MsgpackReader(note.body.bytes()).read(body);
  return body;
}

template <class T>
WorkerReply reply_with(const T& value) {
  MsgpackWriter out;
  out.write(value);
  return {.body = out.take()};
}

/// LangGraph saves a task's exception as text, which may quote the run's private values.
void mask_error(PutWrites& put, const Mask& mask) {
  for (SentWrite& write : put.writes) {
    const Json error = write.index == kErrorWriteIndex ? json_of(write.value.whole) : Json();
    if (!error.is_string()) continue;
    MsgpackWriter out;
    out.write(mask.over(error.get<std::string>()));
    write.value.whole = Blob(out.take(), "msgpack");
  }
}

void mask_error(MomentReported& moment, const Mask& mask) {
  if (moment.topic != Topic::task_result && moment.topic != Topic::subgraph_ended) return;
  Json content = json_of(moment.content);
  if (member(content, "error").is_null()) return;
  content["error"] = json_of(mask.over(blob_of(content["error"])));
  moment.content = blob_of(content);
}

}  // namespace

void Tenure::start(const HostedSite& site, Order order, const std::stop_token& cancellation,
                   Callback<JsonText> done) {
  std::make_shared<Tenure>(site, std::move(order), cancellation, std::move(done))->submit();
}

Tenure::Tenure(const HostedSite& site, Order order, const std::stop_token& cancellation,
               Callback<JsonText> done)
    : site_(site),
      id_{site.stream.name},
      order_(std::move(order)),
      done_(std::move(done)),
      on_cancel_(cancellation, [this] { over_.request_stop(); }) {}

/// The worker's nodes may act on the world, so it starts only once the run is on disk.
void Tenure::submit() {
  const StreamKey& stream = site_.stream;
  Workers& workers = *site_.services.options.python;
  WorkerCall call{order_.method, std::move(order_.body), std::hash<std::string>()(stream.name),
                  over_.get_token()};
  auto start = [&workers, call = std::move(call), self = shared_from_this(),
                inbox = site_.host.inbox()](Slot slot) mutable {
    call.on_news = [self, inbox, slot = std::move(slot)](WorkerNews news) {
      inbox([self, news = std::move(news)]() mutable { self->hear(std::move(news)); });
    };
    workers.submit(std::move(call));
  };
  Work work{"python", workers.count() * kRunsPerWorker,
            share_of(stream.space, order_.run ? order_.run->subject : "", stream.name), Priority::chat,
            std::move(start)};
  site_.host.once_durable([&gateway = site_.services.gateway, work = std::move(work)]() mutable {
    gateway.submit(std::move(work));
  });
}

void Tenure::hear(WorkerNews news) {
  std::ranges::move(news.notes, std::back_inserter(notes_));
  if (news.outcome) outcome_ = std::move(news.outcome);
  take_notes();
}

void Tenure::take_notes() {
  for (; !over_.stop_requested() && !awaits_past_; notes_.pop_front()) {
    if (notes_.empty()) return outcome_ ? end(std::move(*outcome_)) : void();
    const Result<bool> is_taken = take(notes_.front());
    if (!is_taken) return end(fail(is_taken.error()));
    if (!*is_taken) return load_past();
  }
}

void Tenure::load_past() {
  awaits_past_ = true;
  const auto go_on = [self = shared_from_this()](const Result<>& loaded) {
    self->awaits_past_ = false;
    if (!self->over_.stop_requested()) loaded ? self->take_notes() : self->end(fail(loaded.error()));
  };
  site_.services.gateway.deliver(
      make_letter(site_.stream, {}, LoadPast(), [go_on, inbox = site_.host.inbox()](const Result<>& loaded) {
        inbox([go_on, loaded] { go_on(loaded); });
      }));
}

void Tenure::end(Result<JsonText> outcome) {
  over_.request_stop();
  if (!outcome && order_.run) outcome.error().message = order_.run->mask.over(outcome.error().message);
  done_(std::move(outcome));
}

Result<bool> Tenure::take(const WorkerNote& note) try {
  const std::string& name = note.head.at(0);
  if (name == "put") return take_save<PutCheckpoint>(note);
  if (name == "put_writes") return take_save<PutWrites>(note);
  if (name == "read") return take_read(note);
  if (name == "token") take_token(body_of<ReportToken>(note));
  if (name == "moment") RESPOOL_CHECK(take_moment(body_of<ReportMoment>(note)));
  if (name == "standing") RESPOOL_CHECK(commit(decide(thread(), body_of<ReportStanding>(note), setting())));
  return true;
} catch (const DecodeError& error) {
  return fail(Code::internal, fmt::format("cannot read what the Python worker sent: {}", error.what()));
}

template <class Put>
Result<bool> Tenure::take_save(const WorkerNote& note) {
  Put put = body_of<Addressed<Put>>(note).call;
  if (!thread().has_past && needs_past(thread(), put)) return false;
  if constexpr (std::is_same_v<Put, PutWrites>) {
    if (order_.run) mask_error(put, order_.run->mask);
  }
  const bool is_known = knows_base(thread(), put.base);
  if (!is_known && !note.reply)
    return fail(Code::internal, "a worker saved against a checkpoint that is gone");
  if (is_known) RESPOOL_CHECK(commit(decide_as_holder(thread(), std::move(put), setting())));
  if (!note.reply) return true;
  const Step reply = [reply = note.reply, outcome = reply_with(SaveOutcome{is_known, thread().created_at})] {
    reply(outcome);
  };
  order_.saves_in_step ? site_.host.once_durable(reply) : reply();
  return true;
}

Result<bool> Tenure::take_read(const WorkerNote& note) {
  const ReadCheckpoints query = body_of<Addressed<ReadCheckpoints>>(note).call;
  if (!thread().has_past && needs_past(thread(), query)) return false;
  RESPOOL_TRY(found, look_up(thread(), query, setting()));
  note.reply(reply_with(found));
  return true;
}

Result<> Tenure::take_moment(const ReportMoment& report) {
  RESPOOL_TRY(shown, event_of(thread(), order_.run ? order_.run->id : RunId(), report));
  if (shown.topic == Topic::answer) sinks_.erase(shown.message);
  if (order_.run) mask_error(shown, order_.run->mask);
  MomentReported logged = shown;
  if (shown.topic == Topic::custom && order_.run)
    logged.content = order_.run->mask.over(blob_of(json_of(shown.content)));
  site_.streams.tell(std::move(logged), std::move(shown));
  return {};
}

void Tenure::take_token(const ReportToken& report) {
  if (report.venue && order_.run) {
    sinks_[report.message] = site_.streams.token_sink(
        {.run = order_.run->id, .message = report.message, .venue = logged_venue(*report.venue)},
        over_.get_token());
  }
  if (const auto sink = sinks_.find(report.message); sink != sinks_.end())
    sink->second(json_of(report.chunk));
}

Result<> Tenure::commit(const Result<ThreadEvents>& events) const {
  if (!events) return fail(events.error());
  for (const ThreadEvent& event : *events) site_.streams.record(event);
  return {};
}

}  // namespace respool
