#include "actors/replay/stored_threads.h"

#include "actors/services.h"
#include "events/event_codec.h"
#include "graph/effects.h"
#include "memory/item_json.h"

namespace respool {
namespace {

List items_of_call(const ItemView& view, const EffectRecorded& call) {
  std::vector<Blob> items;
  for (Item& item : read_items(view, FetchRevisions{items_named_by(call.key.kind, call.effect)}))
    items.emplace_back(reply_json(std::optional(std::move(item))));
  return List(items);
}

}  // namespace

Result<StreamKey> thread_stream(const std::string& space, const ThreadId& thread) {
  RESPOOL_CHECK(check_space(space));
  RESPOOL_CHECK(check_name("a thread's id", thread.text, kMaxIdBytes));
  return StreamKey{space, StreamKind::thread, thread.text};
}

Result<Recording> read_events(const Services& services, const std::string& space, const ThreadId& thread) {
  RESPOOL_TRY(stream, thread_stream(space, thread));
  RESPOOL_CHECK(services.catch_up());
  RESPOOL_TRY(records, services.journal->read(stream, 0));
  if (records.empty()) return fail(no_thread(thread));
  return guarded([&] {
    Recording recording{thread};
    BlobTable table;
    for (const Record& record : records) {
      for_each_event(record, [&](const EncodedEvent& encoded) {
        recording.events.push_back({encoded.time, encoded.decode<ThreadEvent>(table)});
      });
    }
    return recording;
  });
}

Result<> add_items(Store& store, const std::string& space, Recording& recording) {
  std::vector<EffectRecorded*> calls;
  for (auto& [time, event] : recording.events) {
    auto* call = std::get_if<EffectRecorded>(&event);
    if (!call || (call->key.kind != EffectKind::store_read && call->key.kind != EffectKind::store_write))
      continue;
    recording.is_foreign |= call->effect.items.has_value();
    if (!call->effect.items) calls.push_back(call);
  }
  if (calls.empty()) return {};
  const auto fill = [&](const ItemView& view) {
    for (EffectRecorded* call : calls) call->effect.items = items_of_call(view, *call);
  };
  return wait_for<void>([&](Callback<> done) { store.read<void>(space, fill, std::move(done)); });
}

}  // namespace respool
