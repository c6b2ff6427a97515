#include "memory/extraction/extractor.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/content.h"
#include "events/limits.h"
#include "memory/extraction/prompt.h"

namespace respool {
namespace {

constexpr std::size_t kFailuresInError = 5;

/// Marks a document that has no schema, and is shown whatever the rules say of unknown ones.
constexpr std::string_view kAnySchema = "__any__";

tl::unexpected<Error> stray(std::string problem) { return fail(Code::extraction_failed, std::move(problem)); }

/// Notes `call` on the draft, and returns whether that had been free of problems.
bool touch(Draft& draft, const ModelCall& call) {
  if (draft.call_id.empty()) draft.call_id = call.id;
  return !draft.has_problems();
}

Error summary_of(const std::vector<ExtractionFailure>& failures, std::uint64_t calls) {
  std::vector<std::string> lines;
  for (const ExtractionFailure& failure :
       std::span(failures).first(std::min(failures.size(), kFailuresInError)))
    lines.push_back(failure.name.empty() ? failure.problem : failure.name + ": " + failure.problem);
  return {Code::extraction_failed, fmt::format("the model's answer was still not valid after {} call{}: {}",
                                               calls, calls == 1 ? "" : "s", fmt::join(lines, "; "))};
}

}  // namespace

Result<Extractor> Extractor::of(const Extract& extract) {
  if (extract.existing.size() > kMaxExtractorDocuments) {
    return fail(Code::too_large,
                fmt::format("an extraction takes at most {} existing documents", kMaxExtractorDocuments));
  }
  Extractor extractor(extract);
  const ExtractorRules& rules = *extract.rules;
  std::set<std::string_view> ids;
  for (const auto& [id, type_name, value] : extract.existing) {
    if (!ids.insert(id).second)
      return fail(Code::invalid_argument, fmt::format("two existing documents have the id \"{}\"", id));
    const DocumentType* type = rules.type_named(type_name);
    const bool is_unknown = !type && type_name != kAnySchema;
    if (is_unknown && rules.unknown_schema == UnknownSchema::refuse) {
      return fail(
          Code::invalid_argument,
          fmt::format(R"(existing document "{}" is a "{}", which is none of the schemas)", id, type_name));
    }
    if (!is_unknown || rules.unknown_schema == UnknownSchema::show)
      extractor.drafts_.emplace_back(id, type_name, type, value);
  }
  extractor.has_existing_ = !extractor.drafts_.empty();
  return extractor;
}

bool Extractor::is_over() const {
  if (use_.calls >= rules_->max_attempts) return true;
  if (model_error_) return sends_tools_ || use_.calls > 1;
  return use_.calls > 0 && failures().empty();
}

ChatRequest Extractor::request() const {
  const std::vector<ExtractionFailure> open = failures();
  const bool repairs_only =
      !open.empty() && strays_.empty() && std::ranges::any_of(drafts_, &Draft::has_problems);
  const auto may_patch = [&](const Draft& draft) {
    return !draft.is_removed && (draft.is_new || rules_->updates);
  };
  const Offer offer{.types = repairs_only ? std::vector<const DocumentType*>() : offered_types(),
                    .patches = std::ranges::any_of(drafts_, may_patch),
                    .removals = has_existing_ && rules_->deletes && !repairs_only,
                    .declining = rules_->may_decline && drafts_.empty(),
                    .must_call = must_call(),
                    .describes_tools = describes_tools_};
  ChatRequest request = extraction_request(*rules_, offer, drafts_, messages_);
  if (!open.empty()) request.messages = request.messages + repair_messages(last_answer_, open, drafts_);
  if (!sends_tools_) request.tools = nullptr;
  return request;
}

void Extractor::take(const Result<Json>& answer) {
  use_ += answer ? use_of(*answer) : ModelUse{.calls = 1};
  if (!answer) return take_error(answer.error());
  model_error_.reset();
  answer_problem_.clear();
  last_answer_ = *answer;
  auto calls = calls_in(*answer, implied_tool());
  if (!calls || (calls->empty() && must_call())) {
    answer_problem_ = calls ? "the answer called no tool" : calls.error().message;
    describes_tools_ = true;
    return;
  }
  if (text_.empty() && (calls->empty() || answer->contains("tool_calls")))
    text_ = text_of_content(member(*answer, "content"));
  take_calls(std::move(*calls));
}

/// A service that has no tools refuses the request. If the reason was another, it comes again.
void Extractor::take_error(const Error& error) {
  model_error_ = error;
  if (error.code != Code::model_refused || use_.calls > 1) return;
  describes_tools_ = true;
  sends_tools_ = false;
}

void Extractor::take_calls(std::vector<ModelCall> calls) {
  std::vector<ExtractionFailure> strays;
  std::size_t successors = 0;  // calls that may stand for a stray one of an earlier answer
  for (std::size_t i = 0; i < calls.size(); ++i) {
    ModelCall& call = calls[i];
    const bool is_taken = std::ranges::find(drafts_, call.id, &Draft::call_id) != drafts_.end();
    if (call.id.empty() || is_taken) call.id = fmt::format("call_{}_{}", use_.calls, i + 1);
    const Result<bool> made = make_call(call);
    if (!made) strays.push_back({call.id, call.name, "", call.arguments, made.error().message});
    successors += made.value_or(true) ? 1 : 0;
  }
  strays_.erase(strays_.begin(),
                strays_.begin() + static_cast<std::ptrdiff_t>(std::min(successors, strays_.size())));
  std::ranges::move(strays, std::back_inserter(strays_));
  for (Draft& draft : drafts_) draft.end_round();
}

Result<bool> Extractor::make_call(const ModelCall& call) {
  if (!call.problem.empty()) return stray(call.problem);
  if (call.name == kDeclineTool && rules_->may_decline) return false;
  if (is_patch_tool(call.name)) return patch(call);
  if (call.name == kRemoveTool && rules_->deletes) return remove(call);
  if (const DocumentType* type = rules_->type_named(call.name)) return insert(call, *type);
  return stray("there is no such tool");
}

Result<bool> Extractor::patch(const ModelCall& call) {
  RESPOOL_TRY(draft, draft_named_by(call));
  const Result<Json> operations = patch_in(call);
  const bool is_empty = operations && operations->empty();
  // Where other documents may come and go, one that stays as it is does not belong in the result.
  if (is_empty && (rules_->inserts || rules_->deletes)) return false;
  if (!draft->is_new && !rules_->updates) return stray("existing documents cannot be changed");
  const bool was_sound = touch(*draft, call);
  return draft->patch(operations) && was_sound;
}

Result<bool> Extractor::remove(const ModelCall& call) {
  const auto draft = std::ranges::find(drafts_, document_id_in(call), &Draft::id);
  if (draft == drafts_.end() || draft->is_new) return stray(unknown_document(document_id_in(call), drafts_));
  touch(*draft, call);
  const bool is_first = !draft->is_removed;
  draft->remove();
  return is_first;
}

Result<bool> Extractor::insert(const ModelCall& call, const DocumentType& type) {
  const Json signature = Json::array({type.name, call.arguments});
  if (inserted_.contains(signature)) return false;
  const auto is_of_type = [&](const Draft& draft) { return draft.type == &type; };
  const auto invalid = std::ranges::find_if(drafts_, [&](const Draft& draft) {
    return is_of_type(draft) && draft.is_new && draft.has_problems() && !draft.is_edited();
  });
  if (invalid != drafts_.end()) {
    inserted_.insert(signature);
    invalid->replace(call.arguments);
    return false;
  }
  if (const auto offered = offered_types(); std::ranges::find(offered, &type) != offered.end()) {
    inserted_.insert(signature);
    drafts_.emplace_back(new_document_id(drafts_), type, call.arguments).call_id = call.id;
    return true;
  }
  Draft* const only = only_draft(is_of_type);
  if (!only || (!only->is_new && !rules_->updates)) return stray("a new document of this kind is not wanted");
  const bool was_sound = touch(*only, call);
  only->absorb(call.arguments);
  return was_sound;
}

/// A wrong id is forgiven only where there is no doubt: in the repair of one document, or if it is left out
/// and there is only one.
Result<Draft*> Extractor::draft_named_by(const ModelCall& call) {
  const std::string id = document_id_in(call);
  const auto named = std::ranges::find(drafts_, id, &Draft::id);
  if (named != drafts_.end() && !named->is_removed) return &*named;
  Draft* meant = id.empty() || rules_->is_single ? only_draft([](const Draft&) { return true; }) : nullptr;
  if (!meant && named == drafts_.end() && strays_.empty()) meant = only_draft(&Draft::has_problems);
  if (meant) return meant;
  return stray(unknown_document(id, drafts_));
}

Draft* Extractor::only_draft(const std::function<bool(const Draft&)>& is_wanted) {
  const auto counts = [&](const Draft& draft) { return !draft.is_removed && is_wanted(draft); };
  return std::ranges::count_if(drafts_, counts) == 1 ? &*std::ranges::find_if(drafts_, counts) : nullptr;
}

std::vector<const DocumentType*> Extractor::offered_types() const {
  if (rules_->is_single ? !drafts_.empty() : has_existing_ && !rules_->inserts) return {};
  if (const DocumentType* chosen = has_existing_ ? nullptr : rules_->type_named(rules_->tool_choice))
    return {chosen};
  std::vector<const DocumentType*> types;
  for (const DocumentType& type : rules_->types) types.push_back(&type);
  return types;
}

/// Bare JSON in an answer is a call only where a call was asked for.
std::string Extractor::implied_tool() const {
  if (!must_call() && !describes_tools_) return "";
  const std::vector<const DocumentType*> types = offered_types();
  if (types.size() == 1) return types.front()->tool;
  return rules_->types.size() == 1 ? rules_->types.front().tool : "(unnamed)";
}

void Extractor::object(const std::string& call_id, std::string problem) {
  const auto draft = std::ranges::find(drafts_, call_id, &Draft::call_id);
  if (draft != drafts_.end()) draft->object(std::move(problem));
}

std::vector<ExtractionFailure> Extractor::failures() const {
  std::vector<ExtractionFailure> all = strays_;
  for (const Draft& draft : drafts_) {
    if (!draft.has_problems()) continue;
    all.push_back({draft.call_id, draft.type_name, draft.is_new ? "" : draft.id, draft.value(),
                   fmt::format("{}", fmt::join(draft.problems(), "; "))});
  }
  if (!answer_problem_.empty()) all.push_back({.problem = answer_problem_});
  return all;
}

Extracted Extractor::result() const {
  Extracted result{.failures = failures(), .text = text_, .use = use_};
  for (const Draft& draft : drafts_) {
    if (draft.call_id.empty() || draft.has_problems()) continue;
    result.documents.push_back({draft.call_id, draft.type_name, draft.value(), draft.is_new ? "" : draft.id,
                                draft.is_removed, draft.unknown_fields()});
  }
  if (!result.failures.empty()) result.error = summary_of(result.failures, use_.calls);
  if (model_error_) {
    result.error = model_error_;
    result.failures.push_back({.problem = model_error_->message});
  }
  return result;
}

void run_extractor(const std::shared_ptr<Extractor>& extractor, const AskModel& ask,
                   const std::function<void(Extracted)>& done) {
  if (extractor->is_over()) return done(extractor->result());
  ask(extractor->request(), [extractor, ask, done](const Result<Json>& answer) {
    extractor->take(answer);
    run_extractor(extractor, ask, done);
  });
}

}  // namespace respool
