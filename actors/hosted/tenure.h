#pragma once

#include <deque>

#include "actors/streams/thread_streams.h"
#include "graph/hosted/reports.h"

namespace respool {

/// The parts of a thread's actor that hosting works with.
struct HostedSite {
  RunHost& host;
  Services& services;
  const StreamKey& stream;
  ThreadStreams& streams;
};

/// The time for which one worker holds a thread, to make an attempt at a run or an edit. It is the fence: a
/// worker's saves reach the log only through here, in the order that it made them, and none does once the
/// tenure is over.
class Tenure : public std::enable_shared_from_this<Tenure> {
 public:
  struct Order {
    std::string method;
    JsonText body;
    std::shared_ptr<const RunContext> run;  // null for an edit
    bool saves_in_step = false;             // a checkpoint is on disk before the worker hears of it
  };

  /// `done` runs on the actor, unless `cancellation` is requested first.
  static void start(const HostedSite& site, Order order, const std::stop_token& cancellation,
                    Callback<JsonText> done);

  Tenure(const HostedSite& site, Order order, const std::stop_token& cancellation, Callback<JsonText> done);

 private:
  void submit();
  void hear(WorkerNews news);
  void take_notes();
  void load_past();
  void end(Result<JsonText> outcome);

  /// These return false if the thread's past must be loaded first.
  Result<bool> take(const WorkerNote& note);
  template <class Put>
  Result<bool> take_save(const WorkerNote& note);
  Result<bool> take_read(const WorkerNote& note);
  Result<> take_moment(const ReportMoment& report);
  void take_token(const ReportToken& report);
  Result<> commit(const Result<ThreadEvents>& events) const;

  const Thread& thread() const { return site_.host.thread(); }
  Setting setting() const { return {id_, site_.services.graphs, site_.host.stamp()}; }

  HostedSite site_;
  ThreadId id_;
  Order order_;
  Callback<JsonText> done_;
  std::stop_source over_;
  std::stop_callback<Step> on_cancel_;
  std::deque<WorkerNote> notes_;
  std::optional<Result<JsonText>> outcome_;  // which waits for the notes
  bool awaits_past_ = false;
  std::map<MessageId, std::function<void(Json)>> sinks_;  // of the answers that are under way
};

}  // namespace respool
