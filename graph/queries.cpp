#include "graph/queries.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "graph/saver/native_form.h"
#include "graph/superstep.h"
#include "graph/views.h"

namespace respool {
namespace {

Error page_too_large() {
  return {Code::too_large,
          fmt::format("the reply would pass {} MiB; ask for a smaller page", kMaxPageBytes / kMebibyte)};
}

/// Checkpoints share their values, so a small thread can make a huge page. This tells before it is built.
bool has_too_many_bytes(const std::vector<const Checkpoint*>& page) {
  std::size_t bytes = 0;
  return std::ranges::any_of(page, [&](const Checkpoint* checkpoint) {
    for (const auto& [channel, value] : checkpoint->values) {
      bytes += value.blob.size();
      value.list.for_each([&](const Blob& piece) { bytes += piece.size(); });
    }
    return bytes > kMaxPageBytes;
  });
}

/// Writes a reply about a thread that must exist.
template <class Write>
Result<JsonText> view_of(const Thread& thread, const Setting& setting, Write write) {
  if (!thread.exists) return fail(no_thread(setting.thread_id));
  JsonWriter out;
  ThreadView view(out, setting.thread_id, thread, setting.graphs.find(thread.about.graph).value_or(nullptr));
  write(view, out);
  if (out.size() <= kMaxPageBytes) return out.take();
  return fail(page_too_large());
}

bool has_metadata(const Thread& thread, const ThreadId& id, const Checkpoint& checkpoint,
                  const Json& wanted) {
  if (wanted.empty()) return true;
  JsonWriter out;
  ThreadView(out, id, thread).write_metadata(checkpoint.header);
  return contains(from_text(out.take()), wanted);
}

std::vector<const Checkpoint*> history_page(const Thread& thread, const ThreadId& id,
                                            const GetHistory& query) {
  const auto lineage = thread.lineages.find(query.at.ns);
  if (lineage == thread.lineages.end()) return {};
  const auto& checkpoints = lineage->second.checkpoints;
  const auto end = query.before ? checkpoints.lower_bound(query.before) : checkpoints.end();
  std::vector<const Checkpoint*> page;
  for (const auto& [key, checkpoint] :
       std::ranges::subrange(checkpoints.begin(), end) | std::views::reverse) {
    if (page.size() == query.limit) break;
    const bool is_shown =
        checkpoint.header.at.id && !checkpoint.header.hidden && (!query.at.id || key == query.at.id);
    if (is_shown && has_metadata(thread, id, checkpoint, query.metadata)) page.push_back(&checkpoint);
  }
  return page;
}

/// A run that saved no checkpoint stopped where the thread then stood.
const Checkpoint* reached_by(const Thread& thread, const Run& run) {
  const auto lineage = thread.lineages.find("");
  if (lineage == thread.lineages.end()) return nullptr;
  const Checkpoint* standing = nullptr;
  for (const auto& [id, checkpoint] : lineage->second.checkpoints | std::views::reverse) {
    if (checkpoint.header.run == run.spec.id) return &checkpoint;
    if (!standing && checkpoint.created_at <= run.updated_at) standing = &checkpoint;
    if (checkpoint.created_at < run.created_at) break;
  }
  return standing;
}

Channels output_at(const Thread& thread, const Checkpoint& reached, const Graph* graph) {
  if (reached.header.client) {
    const Channels values = shown_values(thread, reached);
    return reached.standing && reached.standing->output ? select(values, *reached.standing->output) : values;
  }
  if (!graph) return reached.values;
  return select(&reached == thread.latest() ? values_so_far(*graph, reached) : reached.values, graph->output);
}

}  // namespace

Result<JsonText> look_up(const Thread& thread, const GetThread& query, const Setting& setting) {
  return view_of(thread, setting,
                 [&](ThreadView& view, JsonWriter&) { view.write_thread(query.with_values); });
}

Result<bool> look_up(const Thread& thread, const HasValues& query, const Setting& setting) {
  Json asked_for = Json::object();
  for (const auto& [channel, value] : latest_values(thread, setting.graphs)) {
    if (query.pattern.contains(channel)) asked_for[channel] = value.to_json();
  }
  return contains(asked_for, query.pattern);
}

Result<std::string> look_up(const Thread& thread, const GetSubject& /*query*/, const Setting& /*setting*/) {
  return thread.about.subject;
}

Result<JsonText> look_up(const Thread& thread, const GetState& query, const Setting& setting) {
  const Checkpoint* checkpoint = thread.find(query.at.ns, query.at.id);
  if (thread.exists && query.at.id && !checkpoint) return fail(no_checkpoint(query.at.id));
  return view_of(thread, setting, [&](ThreadView& view, JsonWriter&) {
    view.write_state(checkpoint, {.as_latest = !query.at.id, .subgraphs = query.subgraphs});
  });
}

Result<JsonText> look_up(const Thread& thread, const GetHistory& query, const Setting& setting) {
  const std::vector<const Checkpoint*> page = history_page(thread, setting.thread_id, query);
  if (has_too_many_bytes(page)) return fail(page_too_large());
  return view_of(thread, setting, [&](ThreadView& view, JsonWriter& out) {
    out.begin_array();
    for (const Checkpoint* checkpoint : page) {
      if (out.size() <= kMaxPageBytes) view.write_state(checkpoint, {});
    }
    out.end_array();
  });
}

Result<Effect> look_up(const Thread& thread, const GetEffect& query, const Setting& setting) {
  if (const Checkpoint* checkpoint = thread.find(query.at.ns, query.at.id)) {
    const Effects& effects = checkpoint->progress_of(query.task).effects;
    if (const auto effect = effects.find(query.key); effect != effects.end()) return effect->second;
  }
  return fail(no_thread(setting.thread_id));
}

Result<JsonText> look_up(const Thread& thread, const GetRun& query, const Setting& setting) {
  RESPOOL_TRY(run, find_run(thread, setting.thread_id, query.run));
  return view_of(thread, setting, [&](ThreadView& view, JsonWriter&) { view.write_run(*run); });
}

Result<JsonText> look_up(const Thread& thread, const ListRuns& query, const Setting& setting) {
  std::vector<const Run*> runs;
  for (const auto& [id, run] : thread.runs) {
    if (!query.status || run.status == *query.status) runs.push_back(&run);
  }
  std::ranges::stable_sort(runs, std::greater(), &Run::created_at);
  return view_of(thread, setting, [&](ThreadView& view, JsonWriter& out) {
    out.begin_array();
    for (std::size_t i = query.offset; i < std::min(runs.size(), query.offset + query.limit); ++i)
      view.write_run(*runs[i]);
    out.end_array();
  });
}

bool needs_past(const Thread& thread, const StartRun& command) {
  if (command.from && !thread.find("", command.from)) return true;
  if (command.id && !thread.find(command.id)) return true;
  return command.multitask == Multitask::rollback && !thread.queue.empty();
}

RunResult result_of(const Thread& thread, const Run& run, const GraphSet& graphs) {
  RunResult result{run.spec.id, run.status, run.error};
  const Checkpoint* reached = reached_by(thread, run);
  if (!reached) return result;
  result.values = output_at(thread, *reached, graphs.find(run.spec.graph).value_or(nullptr));
  result.interrupts = interrupts_of(questions_at(thread, *reached));
  return result;
}

}  // namespace respool
