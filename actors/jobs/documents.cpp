#include "actors/jobs/documents.h"

#include <fmt/format.h>

#include "actors/jobs/retry.h"
#include "actors/services.h"
#include "memory/extraction/document_task.h"

namespace respool {
namespace {

/// A stored document, as the put that would keep it as it is.
using StoredDocuments = std::map<std::string, ItemChange>;

void add_stored(StoredDocuments& stored, const ItemRow& row) {
  stored[std::string(row.key)] = {put_in_place_of(row, std::string(row.value)), row.version};
}

Result<std::string> whole_text(const Json& task, const std::map<std::string, Json>& declared) {
  if (!task.contains("extractor")) return to_text(task);
  RESPOOL_TRY(whole, with_declared(task, declared));
  return to_text(whole);
}

class DocumentJob : public std::enable_shared_from_this<DocumentJob> {
 public:
  DocumentJob(std::shared_ptr<JobAttempt> attempt, std::shared_ptr<const DocumentTask> task)
      : attempt_(std::move(attempt)), task_(std::move(task)) {}

  void start() {
    if (task_->is_profile()) return read_keys({task_->key});
    read([this](const ItemRows& rows, Time now) { return read_newest(rows, now); });
  }

 private:
  Store& store() const { return attempt_->services().store; }

  /// `fill` adds to `stored_`, and returns whether those are the documents to show.
  template <class Fill>
  void read(Fill fill) {
    const auto from_rows = [this, fill](const ItemView& view) {
      const auto rows = ItemRows::of(view.txn, view.space, attempt_->job().ns);
      return !rows || fill(*rows, view.now);
    };
    store().read<bool>(attempt_->caller().space, from_rows,
                       attempt_->then<bool>([self = shared_from_this()](bool are_chosen) {
                         are_chosen ? self->extract() : self->search_nearest();
                       }));
  }

  void read_keys(std::vector<std::string> keys) {
    read([this, keys = std::move(keys)](const ItemRows& rows, Time now) {
      for (const std::string& key : keys) {
        if (const auto row = rows.find(key, {now})) add_stored(stored_, *row);
      }
      return true;
    });
  }

  /// If the collection is too large to show, this leaves its newest few.
  bool read_newest(const ItemRows& rows, Time now) {
    std::vector<ItemRow> newest;
    rows.for_each_item({now}, [&](const ItemRow& row) {
      if (task_->type_of(row.key, from_text(row.value))) newest.push_back(row);
      return newest.size() <= task_->max_shown;
    });
    const bool are_all = newest.size() <= task_->max_shown;
    if (!are_all) newest.resize(task_->max_shown / kShownPerNewest);
    for (const ItemRow& row : newest) add_stored(stored_, row);
    return are_all;
  }

  void search_nearest() {
    const SearchItems search{.prefix = attempt_->job().ns,
                             .query = search_text(attempt_->messages()),
                             .limit = task_->max_shown - stored_.size(),
                             .refresh_ttl = false};
    store().perform(
        attempt_->caller(), search,
        attempt_->then<std::vector<Item>>([self = shared_from_this()](const std::vector<Item>& found) {
          std::vector<std::string> keys;
          keys.reserve(found.size());
          for (const Item& item : found) keys.push_back(item.at.key);
          self->read_keys(std::move(keys));
        }));
  }

  void extract() {
    Extract extract{.rules = task_->rules,
                    .messages = material_for(*task_, transcript_of(attempt_->messages()))};
    for (const auto& [key, stored] : stored_) {
      Json value = from_text(stored.put.value);
      if (const DocumentType* type = task_->type_of(key, value))
        extract.existing.push_back({key, type->name, std::move(value)});
    }
    auto extractor = Extractor::of(extract);
    if (!extractor) return attempt_->finish(fail(extractor.error()));
    run_extractor(
        std::make_shared<Extractor>(std::move(*extractor)),
        [attempt = attempt_](ChatRequest request, Callback<Json> then) {
          attempt->ask_model(std::move(request), std::move(then));
        },
        [self = shared_from_this()](const Extracted& result) { self->conclude(result); });
  }

  void conclude(const Extracted& result) {
    if (result.error) return attempt_->finish(fail(*result.error));
    attempt_->job().attempts == 0 ? attempt_->finish(plan_for(result)) : conclude_retry(plan_for(result));
  }

  void conclude_retry(JobPlan plan) {
    const auto trim = [this, plan = std::move(plan)](const ItemView& view) {
      return without_overruled(view, attempt_->job(), *task_, plan);
    };
    attempt_->read<TrimmedPlan>(trim,
                                attempt_->then<TrimmedPlan>([self = shared_from_this()](TrimmedPlan rest) {
                                  self->attempt_->finish(std::move(rest.plan), std::move(rest.report));
                                }));
  }

  JobPlan plan_for(const Extracted& result) const {
    JobPlan plan;
    for (const auto& [key, stored] : stored_) plan.read[key] = *stored.if_version;
    for (const ExtractedDocument& document : result.documents) {
      const std::string value = document.is_removed ? "" : to_text(document.value);
      const auto stored = stored_.find(document.existing_id);
      if (stored == stored_.end() ? value == "{}" : value == stored->second.put.value) continue;
      const ItemChange fresh{{.key = new_key(document, plan.changes.size())}, 0};
      plan.changes.push_back(stored == stored_.end() ? fresh : stored->second);
      plan.changes.back().put.value = value;
    }
    return plan;
  }

  std::string new_key(const ExtractedDocument& document, std::size_t index) const {
    return task_->new_key(document.type, fmt::format("{}/{}", attempt_->job().spec.id.text, index));
  }

  static constexpr std::size_t kShownPerNewest = 5;  // a search finds the rest

  std::shared_ptr<JobAttempt> attempt_;
  std::shared_ptr<const DocumentTask> task_;
  StoredDocuments stored_;
};

}  // namespace

Result<CheckedTask> check_document_task(Services& services, const Json& task) {
  RESPOOL_TRY(text, whole_text(task, services.options.extractors));
  RESPOOL_TRY(read, document_task(text));
  RESPOOL_CHECK(services.outside.check_model(read->rules->model));
  return CheckedTask{std::move(text), read->target()};
}

void attempt_documents(const std::shared_ptr<JobAttempt>& attempt) {
  const auto task = document_task(attempt->task());
  if (!task) return attempt->finish(fail(task.error()));
  if (transcript_of(attempt->messages()).empty()) return attempt->finish(JobPlan());
  std::make_shared<DocumentJob>(attempt, *task)->start();
}

}  // namespace respool
