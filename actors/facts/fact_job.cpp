#include "actors/facts/fact_job.h"

#include <algorithm>
#include <ranges>

#include "actors/facts/fact_rows.h"
#include "actors/services.h"
#include "memory/facts/reconcile.h"
#include "memory/search/indexing.h"
#include "persistence/item_tags.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

constexpr const char* kForgetKey = "forget";
constexpr std::size_t kFactsPerLookup = 10;
constexpr std::size_t kMostLookups = 8;  // further messages share them

/// One search for each thing that was said, since a search for all of them finds the facts of only one.
std::vector<std::string> lookups_for(const std::vector<Utterance>& transcript) {
  std::vector<std::string> said;
  std::string question;
  for (const Utterance& utterance : transcript) {
    constexpr std::size_t kShortAnswerBytes = 24;
    const bool needs_question = !question.empty() && utterance.text.size() < kShortAnswerBytes;
    if (utterance.is_source)
      said.push_back(needs_question ? question + '\n' + utterance.text : utterance.text);
    question = utterance.is_source ? "" : utterance.text;
  }
  std::vector<std::string> lookups(std::min(said.size(), kMostLookups));
  for (std::size_t i = 0; i < said.size(); ++i) {
    std::string& lookup = lookups[i * lookups.size() / said.size()];
    lookup += (lookup.empty() ? "" : "\n") + said[i];
  }
  return lookups;
}

Corrections corrections_since(const ItemView& view, const JobRecord& job) {
  Corrections later;
  if (job.attempts == 0) return later;  // no job can have passed it
  const std::vector<CallId> oldest_first = jobs_in(view.txn, view.space, job.ns);
  for (const CallId& id : oldest_first | std::views::reverse) {
    const Job other = read_items(view, GetJob{id});
    if (other.created_at <= job.created_at) break;
    if (other.status != JobStatus::succeeded) continue;
    for (const Difference& change : other.items) {
      later.ids.insert(change.at.key);
      if (change.before) later.retracted.insert(text_hash(fact_of(*change.before).text));
    }
  }
  return later;
}

/// One attempt at an add: look up, ask, reconcile, embed. Nothing is written until all of that has gone well.
class AdditionJob : public std::enable_shared_from_this<AdditionJob> {
 public:
  explicit AdditionJob(std::shared_ptr<JobAttempt> attempt) : attempt_(std::move(attempt)) {}

  void start(const Json& task) {
    const auto with_guidance = [task](const ItemView& view) {
      Json whole = guidance_in(project_guidance(view));
      whole.update(task);
      return whole;
    };
    attempt_->read<Json>(with_guidance, then<Json>(&AdditionJob::begin));
  }

 private:
  using Proposals = std::vector<Proposal>;

  Services& services() const { return attempt_->services(); }
  const Scope& scope() const { return occasion_.addition.pattern.scope; }

  template <class T, class Step>
  Callback<T> then(Step step) {
    return attempt_->then<T>(
        [self = shared_from_this(), step](T value) { std::invoke(step, *self, std::move(value)); });
  }

  void begin(const Json& task) {
    Fields fields(task);
    const Addition& addition = occasion_.addition = read_addition(fields);
    if (!fields.status()) return attempt_->finish(fail(fields.status().error()));
    occasion_.day = addition.timestamp ? addition.timestamp->day : day_of(attempt_->job().created_at);
    if (!addition.infers) return take_verbatim();
    occasion_.transcript = transcript_of(attempt_->messages(), attempt_->preceding(), scope());
    if (std::ranges::none_of(occasion_.transcript, &Utterance::is_source)) return attempt_->finish(JobPlan());
    if (!addition.guidance.extraction_prompt.empty())
      return ask(listing_request(occasion_), &AdditionJob::take_listed);
    lookups_ = lookups_for(occasion_.transcript);
    look_up();
  }

  void take_verbatim() {
    for (const Json& message : attempt_->messages()) {
      Utterance said = utterance_of(message);
      if (said.role != "system" && !trimmed(said.text).empty())
        occasion_.transcript.push_back(std::move(said));
    }
    if (occasion_.transcript.size() == 1) proposals_.push_back({.text = occasion_.transcript.front().text});
    settle(proposals_);
  }

  /// The caller's own prompt has listed the facts. They stand in for the messages from here on.
  void take_listed(Proposals listed) {
    proposals_ = std::move(listed);
    std::erase_if(proposals_, [](const Proposal& proposal) { return proposal.action == FactAction::forget; });
    if (proposals_.empty()) return attempt_->finish(JobPlan());
    for (const Proposal& proposal : proposals_)
      listed_.push_back({.role = "user", .text = proposal.text, .is_source = true});
    lookups_ = lookups_for(listed_);
    look_up();
  }

  void look_up() {
    if (lookups_.empty()) return ask_for_changes();
    const SearchFacts search{.query = std::move(lookups_.back()),
                             .filter = scope().json(),
                             .limit = kFactsPerLookup,
                             .threshold = 0,
                             .hops = occasion_.addition.guidance.with_graph ? 1U : 0U,
                             .ns = attempt_->job().ns};
    lookups_.pop_back();
    services().facts.perform(attempt_->caller(), search, then<std::vector<Item>>(&AdditionJob::take_nearest));
  }

  void take_nearest(const std::vector<Item>& items) {
    for (const Item& item : items) {
      if (std::ranges::find(stored_.shown, item.at.key, &Fact::id) != stored_.shown.end()) continue;
      Fact& fact = stored_.shown.emplace_back(fact_of(item));
      // Reconciling asks when it was said.
      if (fact.given_updated_at.empty()) fact.given_updated_at = iso_time(item.updated_at);
    }
    look_up();
  }

  void ask_for_changes() {
    if (listed_.empty()) return ask(reconciling_request(occasion_, stored_.shown), &AdditionJob::settle);
    if (stored_.shown.empty() && !occasion_.addition.guidance.with_graph) return settle(proposals_);
    ask(reconciling_request({occasion_.addition, listed_, occasion_.day}, stored_.shown),
        &AdditionJob::settle);
  }

  /// An answer that cannot be read gets one more try.
  void ask(ChatRequest request, void (AdditionJob::*next)(Proposals), bool is_last_try = false) {
    asked_ = std::move(request);
    attempt_->ask_model(
        asked_, then<Json>([next, is_last_try](AdditionJob& job, const Json& answer) {
          auto proposals = proposals_in(answer);
          if (proposals) return (job.*next)(std::move(*proposals));
          if (!is_last_try) return job.ask(corrected_request(job.asked_, proposals.error()), next, true);
          job.attempt_->finish(fail(Code::extraction_failed,
                                    "the model's answer could not be read: " + proposals.error().message));
        }));
  }

  void settle(Proposals proposals) {
    proposals_ = std::move(proposals);
    const auto decide = [this](const ItemView& view) {
      read_surroundings(view);
      const Stamp ids(view.now, hash_uuid(attempt_->job().spec.id.text));
      return occasion_.addition.infers ? reconcile(occasion_, proposals_, stored_, ids)
                                       : keep_verbatim(occasion_, stored_, ids);
    };
    attempt_->read<Reconciled>(decide, then<Reconciled>(&AdditionJob::conclude));
  }

  void read_surroundings(const ItemView& view) {
    const auto rows = ItemRows::of(view.txn, view.space, attempt_->job().ns);
    if (!rows || proposals_.empty()) return;
    stored_.later = corrections_since(view, attempt_->job());
    std::set<std::string, std::less<>> hashes;
    for (const Proposal& proposal : proposals_) hashes.insert(text_hash(proposal.text));
    stored_.twins = facts_with_hashes(view, *rows, filter_of(scope().json(), {}, false).value(), hashes);
    if (std::ranges::any_of(proposals_, [](const Proposal& proposal) { return !proposal.relations.empty(); }))
      stored_.entities = tags_after(view, entity_tag_prefix(attempt_->job().ns));
  }

  void conclude(const Reconciled& reconciled) {
    JobPlan plan;
    for (const Fact& fact : stored_.shown) plan.read[fact.id] = fact.version;
    for (const auto& [hash, fact] : stored_.twins) plan.read.emplace(fact.id, fact.version);
    std::vector<std::string> texts;
    for (const Fact& fact : reconciled.changed) {
      const ItemPut& put = plan.changes.emplace_back(change_for(fact)).put;
      if (!put.value.empty())
        std::ranges::move(texts_to_embed(put.value, put.indexing), back_inserter(texts));
    }
    Json report;
    if (!reconciled.warnings.empty()) report["warnings"] = reconciled.warnings;
    if (!reconciled.repeated.empty()) report["repeated"] = reconciled.repeated;
    services().search.embed_ahead(std::move(texts), [attempt = attempt_, plan = std::move(plan),
                                                     report = std::move(report)](const Result<>& embedded) {
      embedded ? attempt->finish(plan, report) : attempt->finish(fail(embedded.error()));
    });
  }

  std::shared_ptr<JobAttempt> attempt_;
  Occasion occasion_;
  std::vector<Utterance> listed_;
  std::vector<std::string> lookups_;
  Surroundings stored_;
  ChatRequest asked_;
  Proposals proposals_;
};

void attempt_forgetting(const std::shared_ptr<JobAttempt>& attempt, const Json& given) {
  auto filter = filter_of(given, {}, true);
  if (!filter) return attempt->finish(fail(filter.error()));
  const auto plan_deletions = [ns = attempt->job().ns, filter = std::move(*filter)](const ItemView& view) {
    JobPlan plan;
    const auto rows = ItemRows::of(view.txn, view.space, ns);
    if (!rows) return plan;
    rows->for_each_item({view.now}, [&](const ItemRow& row) {
      if (passes(filter, row)) plan.changes.push_back({{.key = std::string(row.key)}, row.version});
      return true;
    });
    std::ranges::reverse(plan.changes);  // so that an undo brings them back in their order
    return plan;
  };
  attempt->read<JobPlan>(plan_deletions,
                         [attempt](Result<JobPlan> plan) { attempt->finish(std::move(plan)); });
}

}  // namespace

Json forgetting_task(const Json& filter) { return {{kForgetKey, filter}}; }

Result<CheckedTask> check_fact_task(Services& services, const Json& task) {
  if (task.contains(kForgetKey)) return CheckedTask{to_text(task), kForgetKey};
  Fields fields(task);
  const Addition addition = read_addition(fields);
  RESPOOL_CHECK(fields.status());
  if (const auto known = services.outside.check_model(addition.model); !known && addition.infers)
    return fail(known.error().code, known.error().message + "; an add with infer=false needs no model");
  return CheckedTask{to_text(task), "facts " + short_hash(to_text(addition.pattern.scope.json()))};
}

void attempt_facts(const std::shared_ptr<JobAttempt>& attempt) {
  const Json task = from_text(attempt->task());
  task.contains(kForgetKey) ? attempt_forgetting(attempt, task[kForgetKey])
                            : std::make_shared<AdditionJob>(attempt)->start(task);
}

}  // namespace respool
