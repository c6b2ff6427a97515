#include "actors/replay/replays.h"

#include <thread>

#include <fmt/format.h>

#include "actors/replay/run_search.h"
#include "actors/replay/stored_threads.h"
#include "actors/services.h"
#include "graph/replay/export_file.h"

namespace respool {

Replays::Replays(Services& services)
    : services_(services),
      replays_(std::max(2U, std::thread::hardware_concurrency())),
      forks_(kMaxLiveForks) {}

Result<Recording> Replays::read(const ThreadSource& source) const {
  if (source.exported) return read_export(*source.exported);
  RESPOOL_TRY(recording, read_events(services_, source.space, source.thread));
  RESPOOL_CHECK(add_items(services_.store, source.space, recording));
  return std::move(recording);
}

void Replays::search_runs(RunSearch search, Callback<JsonText> done) {
  post(
      replays_, [this, search = std::move(search)] { return list_runs_found(services_, search); },
      std::move(done));
}

void Replays::trace_memory(std::string space, ItemHistory item, std::size_t limit, Callback<JsonText> done) {
  const auto trace = [this, space = std::move(space), item = std::move(item), limit] {
    return describe_memory(services_, space, item, limit);
  };
  post(replays_, trace, std::move(done));
}

void Replays::steps(ThreadSource source, StepQuery query, Callback<JsonText> done) {
  const auto describe = [query = std::move(query)](Recording& recording) {
    return describe_steps(recording, query);
  };
  with_recording(replays_, std::move(source), describe, std::move(done));
}

void Replays::changes(ThreadSource source, CheckpointId from, CheckpointId to, Callback<JsonText> done) {
  const auto describe = [from = std::move(from), to = std::move(to)](Recording& recording) {
    return describe_changes(recording, from, to);
  };
  with_recording(replays_, std::move(source), describe, std::move(done));
}

void Replays::replay(ThreadSource source, ReplayOptions options, Callback<JsonText> done) {
  const auto run = [this, options = std::move(options)](Recording& recording) -> Result<JsonText> {
    RESPOOL_TRY(report, Replay(recording, services_.graphs, options, services_.outside.tools()).finish());
    Json reply = json_of(report);
    reply["thread_id"] = recording.thread.text;
    return to_text(reply);
  };
  with_recording(replays_, std::move(source), run, std::move(done));
}

void Replays::fork(ThreadSource source, ForkOptions options, std::stop_token cancellation,
                   Callback<JsonText> done) {
  const auto run = [this, space = source.space, options = std::move(options),
                    cancellation = std::move(cancellation)](Recording& recording) {
    const std::stop_source either;
    const auto cancel = [either] { either.request_stop(); };
    const std::stop_callback with_caller(cancellation, cancel);
    const std::stop_callback with_server(stopping_.get_token(), cancel);
    return run_fork(services_, space, recording, options, either.get_token());
  };
  with_recording(forks_, std::move(source), run, std::move(done));
}

void Replays::export_thread(ThreadSource source, Callback<std::string> done) {
  with_recording(
      replays_, std::move(source), [](Recording& recording) { return write_export(recording); },
      std::move(done));
}

void Replays::import_thread(ThreadSource source, Callback<JsonText> done) {
  const auto store = [this, space = source.space,
                      id = source.thread](Recording& recording) -> Result<JsonText> {
    RESPOOL_TRY(stream, thread_stream(space, id ? id : recording.thread));
    return wait_for<JsonText>([&](Callback<JsonText> stored) {
      services_.gateway.deliver(
          make_letter(stream, {}, ImportThread{std::move(recording.events)}, std::move(stored)));
    });
  };
  with_recording(replays_, std::move(source), store, std::move(done));
}

void Replays::stop() {
  stopping_.request_stop();
  forks_.stop();
  replays_.stop();
}

void Replays::with_recording(Pool& pool, ThreadSource source, std::function<Result<JsonText>(Recording&)> use,
                             Callback<JsonText> done) {
  auto work = [this, source = std::move(source), use = std::move(use)]() -> Result<JsonText> {
    RESPOOL_TRY(recording, read(source));
    return use(recording);
  };
  post(pool, std::move(work), std::move(done));
}

void Replays::post(Pool& pool, std::function<Result<JsonText>()> work, Callback<JsonText> done) {
  const Reply<JsonText> reply(std::move(done));
  if (++admitted_ > kMaxReplayRequests) {
    --admitted_;
    return reply(
        fail(Code::overloaded, fmt::format("{} replay requests are waiting already", kMaxReplayRequests)));
  }
  pool.post([this, work = std::move(work), reply] {
    try {
      reply(work());
    } catch (const std::exception& error) {
      // An edited export can hold events that are each sound and do not fit together.
      reply(
          fail(Code::corrupt_data, fmt::format("the thread's events do not fit together: {}", error.what())));
    }
    --admitted_;
  });
}

}  // namespace respool
