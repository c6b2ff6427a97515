#include "actors/jobs/undo.h"

#include <fmt/format.h>

#include "memory/extraction/document_task.h"
#include "memory/jobs/take_back.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

Result<ItemPut> without_own_fields(const std::string& task, const ItemRow& before, const ItemRow& after,
                                   const ItemRow& current) {
  RESPOOL_TRY(merged, take_back(from_text(before.value), from_text(after.value), from_text(current.value)));
  RESPOOL_TRY(rules, document_task(task));
  const DocumentType* type = rules->type_of(current.key, merged);
  if (!type || !type->schema.check(merged).empty())
    return fail(Code::version_conflict, "with the later changes alone it would not fit its schema");
  return put_in_place_of(current, to_text(merged));
}

ItemChange change_that_undoes(const ItemView& view, const JobRecord& job, const ItemRows& rows,
                              const ItemRow& after, const std::optional<ItemRow>& before) {
  const std::string key(after.key);
  const auto current = rows.find(key, {view.now});
  const std::uint64_t version = current ? current->version : 0;
  if ((current ? current->value : "") == after.value)
    return {before ? put_restoring(*before) : ItemPut{key}, version};

  Result<ItemPut> put = fail(Code::version_conflict, "it has changed again since");
  if (job.spec.kind == JobKind::documents && before && current && !after.value.empty())
    put = without_own_fields(task_of(view, job), *before, after, *current);
  if (put) return {std::move(*put), version};
  throw StorageError(
      Code::version_conflict,
      fmt::format("the job cannot be taken out of item \"{}\": {}; undo the later changes first", key,
                  put.error().message));
}

}  // namespace

std::vector<ItemChange> changes_that_undo(const ItemView& view, const JobRecord& job) {
  std::vector<ItemChange> changes;
  const auto rows = ItemRows::of(view.txn, view.space, job.ns);
  for (const JobChange& change : job.changes) {
    // An item that has expired has no revisions left, and nothing to undo.
    if (const auto after = rows ? rows->revision(change.after) : std::nullopt)
      changes.push_back(change_that_undoes(view, job, *rows, *after, rows->revision(change.before)));
  }
  return changes;
}

}  // namespace respool
