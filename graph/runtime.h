#pragma once

#include <array>
#include <functional>
#include <stdexcept>

#include "graph/attempt.h"

namespace respool {

/// A failure with a code. The Runtime throws it when a call fails; a node may catch it, or throw its own.
struct NodeError : std::runtime_error {
  explicit NodeError(Error error) : std::runtime_error(error.message), code(error.code) {}
  Code code;
};

/// A node's only way to the outside. Every result is recorded, so that a resumed run does not ask again.
///
/// A call whose result is not yet recorded does not return: it unwinds the node, which then holds no
/// thread while the call is made. When the result is in, **the node runs again from its first line** and
/// this time the call returns it. So make the same calls in the same order each time, and put anything
/// that must not be repeated in `once`.
class Runtime {
 public:
  Runtime(const Attempt& attempt, Outcome& outcome);

  const ThreadId& thread_id() const { return attempt_.run->thread; }
  const RunId& run_id() const { return attempt_.run->id; }
  /// The run's `config.configurable`, secrets included.
  const Json& config() const { return attempt_.run->configurable; }
  /// Lives for this run alone and is never stored. Null if none was given.
  const Json& context() const { return attempt_.run->context; }
  /// `configurable.user_id`, else the thread's user; empty if neither is known.
  const std::string& user_id() const { return attempt_.run->subject; }

  std::int64_t step() const { return attempt_.step; }
  /// The steps left before the recursion limit, this one included.
  std::int64_t remaining_steps() const { return attempt_.stop - attempt_.step; }
  /// Counts from 1, and rises with each retry.
  std::uint32_t attempt() const { return attempt_.number; }
  /// Whether the run was cancelled or the node timed out. Its result would be ignored.
  bool cancelled() const { return attempt_.cancellation.stop_requested(); }

  /// The model's answer, as an "ai" message. Its tokens go to the run's `messages` stream.
  Json chat(ChatRequest request);

  /// What ChatRequest::tools takes, for tools that the server declares.
  Json tools(const Names& names) const;
  /// Makes the calls at the same time, and returns each one's text or error in order.
  std::vector<Result<std::string>> call_tools(std::vector<ToolRequest> calls);

  /// Pauses the thread with a question for a person, and returns the answer that it is resumed with.
  Json interrupt(const Json& question);

  /// Runs `action` at most once for this task, whatever restarts or resumes follow, and returns its result.
  /// If a crash cuts it off, this throws `cancelled` from then on. `action` must not use the Runtime.
  Json once(const std::function<Json()>& action);

  /// Reads or writes long-term memory, and returns what its HTTP route would: the item or null for GetItem,
  /// {"version"} for PutItem, {"items"} for SearchItems, {"namespaces"} for ListNamespaces. A write names
  /// this run as its origin, and lands once however often the run is cut off.
  Json store(StoreOperation operation);
  /// The value of an item, or null.
  Json get_item(Names ns, std::string key);
  /// Queues a durable job that changes long-term memory, once, and returns its id. If the order waits and the
  /// job fails, this throws. The job's id and subject are the run's to give.
  std::string submit(SubmitJob order);

  Time now();
  /// A UUID, the same each time that this task runs.
  std::string new_id() { return ids_.uuid(); }

  /// Sends `data` to the run's `custom` stream, once, however often the node runs again.
  void write(const Json& data);

 private:
  EffectKey next_key(EffectKind kind);
  const Effect* recorded(EffectKey key) const;
  /// The result of a finished effect; otherwise asks for `request` and unwinds.
  Json result_of(EffectKey key, Request request);
  Json learn(EffectKey key, Effect effect);
  [[noreturn]] void unwind(Ending ending);

  const Attempt& attempt_;
  Outcome& outcome_;
  Stamp ids_;
  std::array<std::uint32_t, 16> calls_{};  // made so far, by EffectKind
  std::size_t written_ = 0;
};

}  // namespace respool
