#pragma once

#include "graph/commands.h"
#include "graph/interrupts.h"

// Threads, checkpoints and runs as JSON, in the shapes that LangGraph's clients know.
namespace respool {

class ThreadView {
 public:
  /// Without a graph, the latest state leaves out the writes of a step that is under way.
  ThreadView(JsonWriter& out, const ThreadId& id, const Thread& thread, const Graph* graph = nullptr)
      : out_(out), id_(id), thread_(thread), graph_(graph) {}

  struct Options {
    bool as_latest = false;  // counts the tasks that have finished since it was saved
    bool subgraphs = false;  // includes their states
  };

  void write_thread(bool with_values = true);
  /// Null gives the state of a thread with no checkpoint.
  void write_state(const Checkpoint* checkpoint, Options options);
  /// The members that the `checkpoints` stream has, but for "values".
  void write_checkpoint_event(const Checkpoint& checkpoint);
  void write_reference(std::string_view ns, const CheckpointId& id);
  void write_metadata(const CheckpointHeader& header);
  void write_run(const Run& run);

 private:
  void write_life(const ThreadLife& life);
  void write_values(const Checkpoint* checkpoint, bool as_latest);
  void write_next(const Checkpoint& checkpoint, bool as_latest);
  void write_tasks(const Checkpoint& checkpoint, bool subgraphs);
  void write_task(const Checkpoint& checkpoint, const Task& task, std::size_t send_index, bool subgraphs);
  void write_config(std::string_view ns, const CheckpointId& id);

  JsonWriter& out_;
  const ThreadId& id_;
  const Thread& thread_;
  const Graph* graph_;
};

/// The values that a reader of the thread is shown.
Channels latest_values(const Thread& thread, const GraphSet& graphs);

/// The update that `writes` make, or null if they make none.
void write_update(JsonWriter& out, const Writes& writes);
void write_interrupts(JsonWriter& out, const std::vector<Interrupt>& interrupts);
std::vector<Interrupt> interrupts_of(const std::vector<Question>& questions);
/// `values`, with "__interrupt__" if there are any.
void write_output(JsonWriter& out, const Channels& values, const std::vector<Interrupt>& interrupts);

}  // namespace respool
