#pragma once

#include <set>

#include "graph/commands.h"
#include "graph/run/host.h"

namespace respool {

/// Tells a run's listener what happens, in LangGraph's stream modes. An event is written only if its mode
/// is wanted, and leaves only when what it reports is on disk. Model tokens alone leave at once.
class RunStream {
 public:
  RunStream(RunHost& host, std::shared_ptr<const RunContext> run, Listener listener);

  bool wants(StreamMode mode, std::string_view ns) const;

  /// A graph starts or resumes at `checkpoint`.
  void began(const Graph& graph, const Checkpoint& checkpoint);
  /// The step of `closed` has led to `checkpoint`.
  void stepped(const Graph& graph, const Checkpoint& closed, const Checkpoint& checkpoint);
  void task_started(const Checkpoint& checkpoint, const Task& task, const Node& node);
  void task_finished(const Graph& graph, const Checkpoint& checkpoint, const Task& task, bool cached);
  /// It finished, paused or failed.
  void task_stopped(const Graph& graph, const Checkpoint& checkpoint, const Task& task);
  void custom(std::string_view ns, JsonText data);
  /// The run ends with the thread waiting at its latest checkpoint.
  void paused(const Graph& graph);

  /// Takes the pieces of a model's answer, from any thread. Empty if nobody wants them.
  std::function<void(Json)> token_sink(const Checkpoint& checkpoint, const Task& task,
                                       const std::string& message_id);

 private:
  template <class Write>
  void emit(StreamMode mode, std::string_view ns, Write write);
  /// Emits in `mode`, and again wrapped for the debug mode.
  template <class Write>
  void trace(StreamMode mode, std::string_view type, const Checkpoint& checkpoint, std::int64_t step,
             Write write);
  void emit_values(const Graph& graph, const Checkpoint& checkpoint,
                   const std::vector<Interrupt>& interrupts = {});
  void announce(const Checkpoint& checkpoint);
  void emit_new_messages(const Checkpoint& checkpoint, const Task& task, const Write& write);
  JsonText message_metadata(const Checkpoint& checkpoint, const Task& task) const;

  RunHost& host_;
  std::shared_ptr<const RunContext> run_;
  std::shared_ptr<const Listener> listener_;          // null if nobody listens
  std::set<std::string, std::less<>> sent_messages_;  // by quoted id
};

}  // namespace respool
