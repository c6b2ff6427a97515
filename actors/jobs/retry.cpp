#include "actors/jobs/retry.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "memory/jobs/give_way.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

Json document_in(std::string_view value) { return value.empty() ? kAbsent : from_text(value); }

/// What has been done to a namespace's documents by the jobs and writes that came after one job.
class LaterWrites {
 public:
  LaterWrites(const ItemView& view, const JobRecord& job, ItemRows rows)
      : rows_(std::move(rows)), now_(view.now), since_(job.created_at) {
    const std::vector<CallId> oldest_first = jobs_in(view.txn, view.space, job.ns);
    earlier_jobs_.insert(oldest_first.begin(), std::ranges::find(oldest_first, job.spec.id));
  }

  DocumentEdits edits_of(std::string_view key) const {
    std::vector<ItemRow> newest_first;
    rows_.for_each_revision_of(key, Time::max(), [&](const ItemRow& row) {
      if (row.expires_at().value_or(Time::max()) <= now_) return false;  // its history goes with it
      newest_first.push_back(row);
      return row.updated_at > since_;
    });
    DocumentEdits edits;
    for (std::size_t i = 0; i < newest_first.size(); ++i) {
      const std::string_view before = i + 1 < newest_first.size() ? newest_first[i + 1].value : "";
      if (is_later(newest_first[i]))
        edits.push_back({document_in(before), document_in(newest_first[i].value)});
    }
    return edits;
  }

  /// The values that they replaced or deleted, each with its item's key.
  std::multimap<std::string, Json> retracted() const {
    std::set<std::string> keys;
    rows_.for_each_revision([&](const ItemRow& row) {
      if (row.replaced_at > since_) keys.emplace(row.key);
      return true;
    });
    std::multimap<std::string, Json> values;
    for (const std::string& key : keys) {
      for (DocumentEdit& edit : edits_of(key)) {
        if (!edit.before.is_discarded()) values.emplace(key, std::move(edit.before));
      }
    }
    return values;
  }

 private:
  /// A job that was ahead in the queue writes after this one was queued, and yet has the older news.
  bool is_later(const ItemRow& row) const {
    return row.updated_at > since_ && !earlier_jobs_.contains(rows_.item(row).origin.job);
  }

  ItemRows rows_;
  Time now_;
  Time since_;
  std::set<CallId> earlier_jobs_;
};

/// A collection's document would come back under a new key, so it is known by what it says.
void drop_revivals(const LaterWrites& later, const DocumentTask& task, JobPlan& plan, Json& warnings) {
  const auto is_insert = [](const ItemChange& change) { return change.if_version == 0U; };
  if (task.is_profile() || std::ranges::none_of(plan.changes, is_insert)) return;
  const auto retracted = later.retracted();
  std::erase_if(plan.changes, [&](const ItemChange& change) {
    if (!is_insert(change)) return false;
    const Json fresh = from_text(change.put.value);
    const auto old = std::ranges::find_if(retracted, [&](const auto& item) {
      return contains(item.second, fresh) &&
             task.type_of(item.first, item.second) == task.type_of(change.put.key, fresh);
    });
    if (old == retracted.end()) return false;
    warnings.push_back(
        fmt::format("left out a new document that would bring back \"{}\" as it was", old->first));
    return true;
  });
}

std::string left_out_warning(const std::string& key, const std::string& pointer) {
  const std::string field = pointer.empty() ? "" : fmt::format("\"{}\" of ", pointer);
  return fmt::format("left out a change to {}\"{}\", which conflicts with a later one", field, key);
}

/// Returns whether anything is left of the change.
bool trim_change(const DocumentEdits& later, const Json& current, const DocumentTask& task, ItemPut& put,
                 Json& warnings) {
  const Json proposed = document_in(put.value);
  const DocumentType* type = task.type_of(put.key, current.is_discarded() ? proposed : current);
  if (later.empty() || !type) return true;
  const auto [document, left_out] = give_way(later, current, proposed, type->schema);
  for (const std::string& pointer : left_out) warnings.push_back(left_out_warning(put.key, pointer));
  put.value = document.is_discarded() ? "" : to_text(document);
  return !is_same(document, current);
}

}  // namespace

TrimmedPlan without_overruled(const ItemView& view, const JobRecord& job, const DocumentTask& task,
                              JobPlan plan) {
  const auto rows = ItemRows::of(view.txn, view.space, job.ns);
  if (!rows) return {std::move(plan)};
  const LaterWrites later(view, job, *rows);
  Json warnings;
  drop_revivals(later, task, plan, warnings);
  for (ItemChange& change : std::exchange(plan.changes, {})) {
    const auto row = rows->revision(change.if_version.value_or(0));
    if (trim_change(later.edits_of(change.put.key), document_in(row ? row->value : ""), task, change.put,
                    warnings))
      plan.changes.push_back(std::move(change));
  }
  return {std::move(plan), warnings.is_null() ? Json() : Json{{"warnings", std::move(warnings)}}};
}

}  // namespace respool
