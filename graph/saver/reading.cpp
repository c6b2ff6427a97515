// Answering ReadCheckpoints, ListCheckpoints and ReadDeltaHistory.

#include <algorithm>
#include <ranges>
#include <set>

#include <boost/unordered/unordered_flat_set.hpp>

#include "graph/saver/calls.h"
#include "graph/saver/metadata.h"
#include "graph/saver/sent_values.h"

namespace respool {
namespace {

// A reply takes no further checkpoint once it holds this much.
constexpr std::size_t kFullReplyBytes = 8 * kMebibyte;

/// Calls `visit(task, write)` in the order that LangGraph applies them: by path, task and index.
template <class Visit>
void for_each_write(const Checkpoint& checkpoint, Visit visit) {
  std::vector<const std::pair<const TaskId, Progress>*> tasks;
  tasks.reserve(checkpoint.progress.size());
  for (const auto& task : checkpoint.progress) tasks.push_back(&task);
  std::ranges::stable_sort(tasks, {},
                           [](const auto* task) -> const std::string& { return task->second.path; });
  for (const auto* task : tasks) {
    for (const SavedWrite& write : task->second.saved) visit(task->first, write);
  }
}

JsonText metadata_text(const CheckpointHeader& header) {
  JsonWriter out;
  write_client_metadata(out, header);
  return out.take();
}

SavedCheckpoint saved_form(const Checkpoint& checkpoint, const ClientFields& client, const Checkpoint* base) {
  const CheckpointHeader& header = checkpoint.header;
  SavedCheckpoint saved{.id = header.at.id,
                        .parent = checkpoint.shown_parent ? checkpoint.shown_parent : header.parent,
                        .tag = client.tag,
                        .fields = client.fields,
                        .metadata = metadata_text(header),
                        .claimed_by = checkpoint.claimed_by};
  for (const auto& [channel, value] : checkpoint.values)
    saved.values[channel] = to_send(value, value_at(base, channel));
  for_each_write(checkpoint, [&](const TaskId& task, const SavedWrite& write) {
    saved.writes.push_back({task, write.channel, to_send(write.value)});
  });
  return saved;
}

std::size_t bytes_in(const SentValue& value) {
  std::size_t bytes = value.whole.size();
  if (!value.pieces) return bytes;
  for (const ListPiece& piece : *value.pieces) bytes += sizeof piece + piece.element.size();
  return bytes;
}

std::size_t bytes_in(const SavedCheckpoint& saved) {
  std::size_t bytes = sizeof saved + saved.fields.size() + saved.metadata.size();
  for (const auto& [channel, value] : saved.values) bytes += bytes_in(value);
  for (const PendingWrite& write : saved.writes) bytes += bytes_in(write.value);
  return bytes;
}

void add_matches(std::vector<CheckpointRef>& matches, const Lineage& lineage, const ListCheckpoints& query,
                 const Json& wanted) {
  const auto& all = lineage.checkpoints;
  std::uint64_t left = query.limit.value_or(all.size());
  const auto end = query.before ? all.lower_bound(query.before) : all.end();
  for (const auto& [id, checkpoint] : std::ranges::subrange(all.begin(), end) | std::views::reverse) {
    const CheckpointHeader& header = checkpoint.header;
    if (left == 0) return;
    if (!header.client || header.hidden || (query.id && id != query.id)) continue;
    if (!wanted.empty() && !contains(from_text(metadata_text(header)), wanted)) continue;
    matches.push_back(header.at);
    --left;
  }
}

}  // namespace

Result<SavedCheckpoints> look_up(const Thread& thread, const ReadCheckpoints& query, const Setting& setting) {
  RESPOOL_CHECK(check_is_clients(thread, setting));
  SavedCheckpoints reply{thread.created_at};
  const Checkpoint* base = find_base(thread, query.base);
  std::size_t bytes = 0;
  for (const auto& [ns, id] : query.wanted) {
    if (bytes >= kFullReplyBytes) break;
    const Checkpoint* checkpoint = thread.find(ns, id);
    auto& found = reply.found.emplace_back();
    bytes += sizeof found;
    if (!checkpoint || !checkpoint->header.client || checkpoint->header.hidden) continue;
    bytes += bytes_in(found.emplace(saved_form(*checkpoint, *checkpoint->header.client, base)));
    base = checkpoint;
  }
  return reply;
}

Result<ListCheckpoints::Reply> look_up(const Thread& thread, const ListCheckpoints& query,
                                       const Setting& /*setting*/) {
  const Json wanted = json_of(query.metadata);
  std::vector<CheckpointRef> matches;
  for (const auto& [ns, lineage] : thread.lineages) {
    if (!query.ns || *query.ns == ns) add_matches(matches, lineage, query, wanted);
  }
  std::ranges::stable_sort(matches, std::greater(), &CheckpointRef::id);
  if (query.limit && matches.size() > *query.limit) matches.resize(*query.limit);
  return matches;
}

Result<ReadDeltaHistory::Reply> look_up(const Thread& thread, const ReadDeltaHistory& query,
                                        const Setting& setting) {
  RESPOOL_CHECK(check_is_clients(thread, setting));
  ReadDeltaHistory::Reply histories;
  for (const std::string& channel : query.channels) histories[channel];
  std::set<std::string, std::less<>> open(query.channels.begin(), query.channels.end());
  const Checkpoint* ancestor = thread.find(query.at.ns, query.at.id);
  boost::unordered_flat_set<const Checkpoint*> passed{ancestor};  // a client's parents can form a ring
  while (!open.empty() && ancestor && ancestor->header.parent) {
    ancestor = thread.find(query.at.ns, ancestor->header.parent);
    if (!ancestor || !passed.insert(ancestor).second) break;
    std::vector<std::pair<const TaskId*, const SavedWrite*>> writes;
    for_each_write(*ancestor, [&](const TaskId& task, const SavedWrite& write) {
      if (open.contains(write.channel)) writes.emplace_back(&task, &write);
    });
    for (const auto& [task, write] : writes | std::views::reverse)
      histories[write->channel].writes.push_back({*task, write->channel, to_send(write->value)});
    for (const auto& [channel, value] : ancestor->values) {
      if (open.erase(channel) > 0) histories[channel].seed = to_send(value);
    }
  }
  for (auto& [channel, history] : histories) std::ranges::reverse(history.writes);
  return histories;
}

bool needs_past(const Thread& thread, const ReadCheckpoints& query) {
  return std::ranges::any_of(query.wanted,
                             [&](const CheckpointRef& at) { return thread.may_have_left_out(at); });
}

}  // namespace respool
