#pragma once

#include "actors/engine.h"
#include "actors/replay/recorded_actions.h"
#include "actors/replay/scratch_memory.h"

namespace respool {

/// An engine that keeps nothing, holding a copy of one thread. Every call of its nodes comes here first:
/// models are real, actions answer from the record, and memory is scratch. Its calls block.
class Sandbox {
 public:
  /// What the arguments refer to must outlive it.
  Sandbox(const ForkOrigin& origin, const ForkOptions& options);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  Result<> open(EngineOptions settings);
  Result<RunResult> run(StartRun command, const std::stop_token& cancellation);

  /// The copy of the thread, with what has been run on it.
  Result<Recording> recording();
  /// A JSON array of the items that differ in the scratch memory.
  Result<JsonText> memory_changes() { return memory_->changes(); }

 private:
  void screen(OutsideCall call, Callback<Answer> done, const Perform& as_usual);
  void use_store(StoreOperation& operation, const OutsideCall& call, Callback<Answer> done);

  ForkOrigin origin_;
  const ForkOptions& options_;
  RecordedActions actions_;
  std::unique_ptr<Engine> engine_;
  std::optional<ScratchMemory> memory_;
  std::map<std::pair<TaskId, EffectKey>, List> items_read_;  // which may be in either store
  Pool screening_{1};                                        // the only thread that touches the members above
};

}  // namespace respool
