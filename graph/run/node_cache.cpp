#include "graph/run/node_cache.h"

#include "events/codec.h"
#include "events/limits.h"

namespace respool {
namespace {

constexpr std::size_t kEntryOverheadBytes = 192;

}  // namespace

Uuid cache_key(const Attempt& attempt) {
  const RunContext& run = *attempt.run;
  JsonWriter out;
  out.text(run.space)
      .text(run.subject)
      .text(attempt.graph->name)
      .text(attempt.graph->version)
      .text(attempt.node->name);
  out.json(run.configurable).json(run.context).raw(attempt.arg.bytes_or("null"));
  // A conditional edge reads the state even when its node was sent an argument.
  if (!attempt.arg || !attempt.node->conditional_edges.empty())
    write_channels(out, select(attempt.values, *attempt.node->options.reads));
  return hash_uuid(out.take());
}

std::optional<TaskResult> NodeCache::find(const Uuid& key, Time now) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end() || found->second->expires_at <= now) return std::nullopt;
  entries_.splice(entries_.end(), entries_, found->second);
  return decode<TaskResult>(found->second->result);
}

void NodeCache::keep(const Uuid& key, const TaskResult& result, Time expires_at) {
  Entry entry{key, encode(result), expires_at};
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) drop(found->second);
  bytes_ += entry.result.size() + kEntryOverheadBytes;
  by_key_[key] = entries_.insert(entries_.end(), std::move(entry));
  while (bytes_ > kMaxNodeCacheBytes) drop(entries_.begin());
}

void NodeCache::drop(std::list<Entry>::iterator entry) {
  bytes_ -= entry->result.size() + kEntryOverheadBytes;
  by_key_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace respool
