#pragma once

#include <list>

#include "actors/hosted/tenure.h"
#include "events/clearance.h"
#include "graph/run/scope.h"

namespace respool {

/// The part of a thread's actor that has a Python worker do what needs the graph's code.
class HostedThread {
 public:
  explicit HostedThread(const HostedSite& site) : site_(site) {}

  bool is_hosted() const { return site_.services.graphs.is_hosted(graph_name()); }

  /// Whose letter is being opened. A factory is told for whom it makes a graph.
  void act_for(ClearancePtr clearance) { clearance_ = std::move(clearance); }

  /// Takes the run to its end, on one worker after another if they die.
  void run(RunScope& scope, const std::function<void(Stopped)>& done) { attempt(scope, 0, done); }

  /// Edits take turns, and fail with `thread_busy` while there are runs. The reply is {"checkpoint"}.
  void edit(const CheckpointRef& at, const std::vector<Superstep>& supersteps, Callback<JsonText> done);
  /// A native run has saved its input as soon as it has begun. This does so for one that was cancelled before
  /// its worker had, so that a second message cannot wipe out the first. `done` is not called if there is no
  /// need.
  void keep_input_of(const RunSpec& run, Callback<JsonText> done);
  /// No run may start meanwhile.
  bool is_editing() const { return !edits_.empty(); }
  void abandon();

  /// False, with nothing done, if the thread's own state has the answer.
  bool reads(const GetState& query, const Reply<JsonText>& reply);
  bool reads(const GetHistory& query, const Reply<JsonText>& reply) const;

 private:
  struct Edit {
    CheckpointRef at;
    Json supersteps;
    Json user;
    Callback<JsonText> done;
    RunId run;  // whose input it is, if any
  };

  /// The graph of the last run. A thread that only a saver has written has none, so its metadata may name
  /// one. It is never guessed: an edit by the wrong graph would drop the channels that that graph lacks.
  std::string graph_name() const;
  /// `losses` counts the workers that died since the run last saved a checkpoint.
  void attempt(RunScope& scope, int losses, const std::function<void(Stopped)>& done);
  void begin_edit();
  void end_edit(Result<JsonText> outcome);
  Result<> check_edit(const Edit& edit) const;
  CheckpointId progress() const;
  Json user() const { return clearance_ ? clearance_->user : Json(); }
  void ask(std::string method, Json order, const Reply<JsonText>& reply) const;

  HostedSite site_;
  ClearancePtr clearance_;
  std::list<Edit> edits_;  // the first is under way
  std::vector<LetterPtr> after_edits_;
  std::stop_source editing_{std::nostopstate};
};

}  // namespace respool
