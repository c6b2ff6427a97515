#pragma once

#include <functional>
#include <optional>

#include "events/calls.h"
#include "memory/extraction/draft.h"
#include "memory/extraction/model_calls.h"

// Gets valid documents out of a model by asking for patches, never rewrites, and by showing it its mistakes.
namespace respool {

struct ExistingDocument {
  std::string id;
  std::string type;  // a schema's name
  Json value;
};

struct ExtractedDocument {
  std::string call_id;
  std::string type;
  Json value;               // whole, and valid
  std::string existing_id;  // empty for a new one
  bool is_removed = false;
  std::vector<std::string>
      unknown_fields;  // the pointers of stored ones that the schema lacks, which are kept
};

/// Something that the model asked for and that was not done.
struct ExtractionFailure {
  std::string call_id;
  std::string name;         // of the schema or the tool
  std::string existing_id;  // if it is about a document that exists
  Json arguments;
  std::string problem;
};

struct Extracted {
  std::vector<ExtractedDocument> documents;  // only those that were touched, and none that failed
  std::vector<ExtractionFailure> failures;
  std::optional<Error> error;  // sums up the failures; none if there are none
  std::string text;            // what the model said beside its first calls
  ModelUse use;
};

struct Extract {
  using Reply = Extracted;
  SharedRules rules;
  List messages;  // sent as they are, and so may hold instructions
  std::vector<ExistingDocument> existing;
};

/// One extraction, as a function of the model's answers alone. It does no I/O: whoever holds it sends
/// `request()` and gives the answer to `take`, until `is_over()`.
class Extractor {
 public:
  /// Fails if an existing document's id is repeated or its schema is unknown.
  static Result<Extractor> of(const Extract& extract);

  bool is_over() const;
  ChatRequest request() const;
  void take(const Result<Json>& answer);
  /// Sends a document back for a reason of the caller's own. `call_id` is as `result()` gives it.
  void object(const std::string& call_id, std::string problem);
  Extracted result() const;

 private:
  explicit Extractor(const Extract& extract) : rules_(extract.rules), messages_(extract.messages) {}

  void take_error(const Error& error);
  void take_calls(std::vector<ModelCall> calls);
  /// Each returns whether the call was about something that was not already being repaired.
  Result<bool> make_call(const ModelCall& call);
  Result<bool> patch(const ModelCall& call);
  Result<bool> remove(const ModelCall& call);
  Result<bool> insert(const ModelCall& call, const DocumentType& type);

  Result<Draft*> draft_named_by(const ModelCall& call);
  Draft* only_draft(const std::function<bool(const Draft&)>& is_wanted);
  std::vector<const DocumentType*> offered_types() const;
  bool must_call() const {
    return has_existing_ || rules_->tool_choice != "auto" || !drafts_.empty() || !strays_.empty();
  }
  std::string implied_tool() const;
  std::vector<ExtractionFailure> failures() const;

  SharedRules rules_;
  List messages_;
  bool has_existing_ = false;
  std::vector<Draft> drafts_;
  std::vector<ExtractionFailure> strays_;  // calls that reached no document
  std::string answer_problem_;             // of the last answer as a whole
  std::set<Json> inserted_;                // the calls that made new documents
  Json last_answer_;
  std::string text_;
  std::optional<Error> model_error_;
  ModelUse use_;
  bool describes_tools_ = false;  // in the prompt, for a service that ignores or refuses them
  bool sends_tools_ = true;
};

using AskModel = std::function<void(ChatRequest, Callback<Json>)>;

/// Takes the extractor to its end with a model that answers asynchronously.
void run_extractor(const std::shared_ptr<Extractor>& extractor, const AskModel& ask,
                   const std::function<void(Extracted)>& done);

}  // namespace respool
