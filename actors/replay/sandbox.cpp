#include "actors/replay/sandbox.h"

#include <algorithm>

#include "memory/facts/addition.h"

namespace respool {
namespace {

/// The items in what a read returned: one item, {"items"}, or none.
List items_in_reply(const Blob& reply) {
  const Json json = json_of(reply);
  if (json.contains("items")) return Value::of(json["items"]).list;
  return json.contains("key") ? List({&reply, 1}) : List();
}

}  // namespace

Sandbox::Sandbox(const ForkOrigin& origin, const ForkOptions& options)
    : origin_(origin), options_(options), actions_(origin.recording, origin.event) {}

Sandbox::~Sandbox() {
  screening_.stop();
  engine_.reset();
}

Result<> Sandbox::open(EngineOptions settings) {
  settings.intercept = [this](OutsideCall call, Callback<Answer> done, Perform as_usual) {
    screening_.post([this, call = std::move(call), done = std::move(done), as_usual = std::move(as_usual)] {
      screen(call, done, as_usual);
    });
  };
  RESPOOL_TRY(engine, Engine::open(std::move(settings)));
  engine_ = std::move(engine);
  memory_.emplace(origin_, engine_->store());
  RESPOOL_CHECK(
      engine_->ask(ThreadAddress{origin_.recording.thread}, ImportThread{origin_.recording.events}));
  return memory_->prepare();
}

Result<RunResult> Sandbox::run(StartRun command, const std::stop_token& cancellation) {
  const ThreadAddress thread{origin_.recording.thread};
  command.waits = false;
  RESPOOL_TRY(queued, engine_->ask(thread, std::move(command)));
  const std::stop_callback cancel(
      cancellation, [&] { engine_->send(thread, CancelRun{queued.id}, [](const Result<>&) {}); });
  Result<RunResult> result = engine_->ask(thread, JoinRun{queued.id});
  screening_.stop();
  return result;
}

Result<Recording> Sandbox::recording() {
  RESPOOL_TRY(recording, engine_->replays().read({origin_.recording.thread}));
  for (auto& [time, event] : recording.events) {
    auto* call = std::get_if<EffectRecorded>(&event);
    const auto read = call ? items_read_.find({call->task.id, call->key}) : items_read_.end();
    if (read != items_read_.end()) call->effect.items = read->second;
  }
  return std::move(recording);
}

void Sandbox::screen(OutsideCall call, Callback<Answer> done, const Perform& as_usual) {
  if (auto* operation = std::get_if<StoreOperation>(&call.request))
    return use_store(*operation, call, std::move(done));
  if (auto* chat = std::get_if<ChatRequest>(&call.request)) {
    if (!options_.model.empty()) chat->model = options_.model;
  } else if (auto* job = std::get_if<SubmitJob>(&call.request)) {
    Result<> copied = memory_->take_over(job->ns);
    if (copied && job->kind == JobKind::facts) copied = memory_->take_over(project_item().ns);
    if (!copied) return done(fail(copied.error()));
    job->waits = true;  // the engine ends with the run
  } else {
    const auto* tool = std::get_if<ToolRequest>(&call.request);
    if (std::ranges::find(options_.allowed, tool ? tool->name : call.node) == options_.allowed.end())
      return done(actions_.answer(call));
  }
  as_usual(std::move(call), std::move(done));
}

void Sandbox::use_store(StoreOperation& operation, const OutsideCall& call, Callback<Answer> done) {
  Result<Answer> answer = memory_->perform(operation, call);
  if (answer && answer->value) items_read_[{call.task.id, call.key}] = items_in_reply(answer->value);
  done(std::move(answer));
}

}  // namespace respool
