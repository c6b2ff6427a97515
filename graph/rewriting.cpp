// What pruning, deleting runs and copying leave of a thread.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "graph/restatement.h"

namespace respool {
namespace {

using ChannelNames = std::set<std::string, std::less<>>;
using CheckpointIds = std::set<CheckpointId>;

Result<> check_is_quiet(const Thread& thread) {
  if (thread.queue.empty()) return {};
  return fail(run_in_progress());
}

/// The channels that a client rebuilds from writes. It counts their updates in the metadata.
ChannelNames delta_channels_of(const Lineage& lineage) {
  ChannelNames channels;
  for (const auto& [id, checkpoint] : lineage.checkpoints) {
    if (!checkpoint.header.client) continue;
    const Json labels = json_of(checkpoint.header.labels);
    for (const auto& item : member(labels, "counters_since_delta_snapshot").items())
      channels.insert(item.key());
  }
  return channels;
}

/// Those of `lineage` from which the `kept` are rebuilt: for each channel, back to one that holds its value.
CheckpointIds needed_by(const CheckpointIds& kept, const Lineage& lineage, const ChannelNames& channels) {
  const auto& all = lineage.checkpoints;
  CheckpointIds needed;
  for (const std::string& channel : channels) {
    CheckpointIds passed;
    for (const CheckpointId& id : kept) {
      for (auto at = all.find(id); at != all.end() && !at->second.values.contains(channel);) {
        const CheckpointId& parent = at->second.header.parent;
        at = passed.insert(parent).second ? all.find(parent) : all.end();
      }
    }
    needed.merge(passed);
  }
  return needed;
}

/// Drops the checkpoints that are not `kept`, and gives their children the nearest ancestor that is. Writes
/// that still wait for their checkpoint stay. Returns whether anything went.
bool keep_only(Lineage& lineage, const CheckpointIds& kept) {
  std::map<CheckpointId, CheckpointId> stand_ins;
  for (auto entry = lineage.checkpoints.begin(); entry != lineage.checkpoints.end();) {
    CheckpointId& parent = entry->second.header.parent;
    if (const auto stand_in = stand_ins.find(parent); stand_in != stand_ins.end()) parent = stand_in->second;
    if (kept.contains(entry->first) || entry->first > lineage.latest) {
      ++entry;
      continue;
    }
    stand_ins[entry->first] = parent;
    entry = lineage.checkpoints.erase(entry);
  }
  return !stand_ins.empty();
}

/// Leaves of `checkpoint` only what rebuilding `channels` reads.
void hide_but_for(Checkpoint& checkpoint, const ChannelNames& channels) {
  Channels seeds;
  for (const auto& [channel, value] : checkpoint.values) {
    if (channels.contains(channel)) seeds.emplace(channel, value);
  }
  checkpoint.values = std::move(seeds);
  checkpoint.header = {.at = checkpoint.header.at,
                       .parent = checkpoint.header.parent,
                       .hidden = true,
                       .client = ClientFields()};
  for (auto& [task, progress] : checkpoint.progress)
    std::erase_if(progress.saved, [&](const SavedWrite& write) { return !channels.contains(write.channel); });
}

/// Whether `ns` is of one call of a subgraph, made from a checkpoint of the root before its latest.
bool is_finished_call(const Thread& thread, const std::string& ns) {
  const Checkpoint* root = thread.latest();
  const Checkpoint* last = thread.latest(ns);
  if (!root || !last || ns.find(':') == std::string::npos) return false;
  return std::ranges::any_of(last->header.parents, [&](const CheckpointRef& parent) {
    return parent.ns.empty() && parent.id < root->header.at.id;
  });
}

/// Whether `thread` has a checkpoint that `other` lacks.
bool has_more_than(const Thread& thread, const Thread& other) {
  return std::ranges::any_of(thread.lineages, [&](const auto& named) {
    return std::ranges::any_of(named.second.checkpoints, [&](const auto& entry) {
      return entry.second.header.at.id && !other.find(named.first, entry.first);
    });
  });
}

}  // namespace

Result<Restatement> restate(const Thread& thread, const PruneThread& /*command*/, const Setting& setting) {
  RESPOOL_CHECK(check_is_quiet(thread));
  Thread pruned = thread;
  bool has_changed = false;
  for (auto& [ns, lineage] : pruned.lineages) {
    CheckpointIds kept;
    if (!is_finished_call(thread, ns)) kept.insert(lineage.latest);
    kept.merge(needed_by(kept, lineage, delta_channels_of(lineage)));
    if (keep_only(lineage, kept)) has_changed = true;
  }
  const Checkpoint* latest = thread.latest();
  std::erase_if(pruned.runs, [&](const auto& run) { return !latest || run.first != latest->header.run; });
  return has_changed ? events_of(pruned, setting.stamp.now()) : Restatement();
}

Result<Restatement> restate(const Thread& thread, const DeleteRuns& command, const Setting& setting) {
  const std::set<RunId> runs(command.runs.begin(), command.runs.end());
  const auto is_in_the_way = [&](const RunId& id) {
    return runs.contains(id) || thread.find(id)->status == RunStatus::running;
  };
  if (std::ranges::any_of(thread.queue, is_in_the_way)) return fail(run_in_progress());
  Thread rest = thread;
  if (runs.contains(thread.resumption.run)) {
    for (const Checkpoint& found : thread.resumption.found)
      rest.lineages[found.header.at.ns].checkpoints[found.header.at.id] = found;
  }
  bool has_changed = std::erase_if(rest.runs, [&](const auto& run) { return runs.contains(run.first); }) > 0;
  for (auto& [ns, lineage] : rest.lineages) {
    CheckpointIds kept;
    for (const auto& [id, checkpoint] : lineage.checkpoints) {
      const CheckpointHeader& header = checkpoint.header;
      if (header.run && runs.contains(header.run)) {
        has_changed = true;
      } else if (header.at.id && !(header.client && header.hidden)) {
        kept.insert(id);
      }
    }
    const ChannelNames channels = delta_channels_of(lineage);
    for (const CheckpointId& id : needed_by(kept, lineage, channels)) {
      const auto needed = lineage.checkpoints.find(id);
      if (needed != lineage.checkpoints.end() && kept.insert(id).second)
        hide_but_for(needed->second, channels);
    }
    keep_only(lineage, kept);
  }
  const Checkpoint* latest = thread.latest();
  if (latest && !rest.find("", latest->header.at.id)) rest.status = ThreadStatus::idle;
  return has_changed ? events_of(rest, setting.stamp.now()) : Restatement();
}

Result<Restatement> restate(const Thread& thread, const CopyThread& command, const Setting& setting) {
  RESPOOL_CHECK(check_is_quiet(thread));
  RESPOOL_CHECK(check_is_quiet(command.source));
  if (!command.source.exists) return Restatement();
  if (has_more_than(thread, command.source)) {
    return fail(Code::already_exists,
                fmt::format("thread \"{}\" has checkpoints of its own; delete it before copying to it",
                            setting.thread_id.text));
  }
  Thread copy = command.source;
  copy.created_at = thread.exists ? thread.created_at : setting.stamp.now();
  copy.runs.clear();
  copy.webhooks.clear();
  return events_of(copy, setting.stamp.now());
}

}  // namespace respool
