#pragma once

#include "actors/lane.h"
#include "graph/run/host.h"
#include "models/chat_client.h"

namespace respool {

struct Services;

/// Carries the calls of nodes and jobs to models, tools and namespaces, each through the gateway actor.
/// Any thread may call it, and callbacks come from any thread.
class Outside {
 public:
  explicit Outside(Services& services);

  const ToolCatalog& tools() const { return catalog_; }

  void perform(OutsideCall call, Callback<Answer> done);
  void on_worker(const RunContext& run, Step work);
  void ask_model(ChatRequest request, std::string share, Priority priority, Cancellation cancellation,
                 ChunkCallback on_chunk, Callback<Json> done);
  /// The same with no stream, and `done` runs on a pool, so that it cannot hold up others' tokens.
  void ask_model_off_thread(ChatRequest request, std::string share, Priority priority,
                            Cancellation cancellation, Callback<Json> done);
  /// Makes one attempt; see models/webhook_client.h.
  void send_webhook(Webhook webhook, std::string share, Cancellation cancellation, Callback<> done);
  /// Fails with `model_not_set` unless the settings have it. The empty name is the default model's.
  Result<> check_model(const std::string& name) const;

 private:
  void carry_out(OutsideCall call, Callback<Answer> done);
  void perform(ChatRequest& request, OutsideCall& call, Callback<Answer> done);
  void perform(ToolRequest& request, OutsideCall& call, Callback<Answer> done);
  void perform(StoreOperation& request, OutsideCall& call, Callback<Answer> done);
  void perform(SubmitJob& request, OutsideCall& call, Callback<Answer> done);

  Services& services_;
  ToolCatalog catalog_;
  Transport transport_;
};

}  // namespace respool
