#include "memory/extraction/extracted_json.h"

#include <algorithm>

#include "events/content.h"
#include "memory/extraction/document_task.h"
#include "memory/jobs/job_json.h"

namespace respool {
namespace {

/// One document for each schema by its name, or a list of [id, schema, document].
std::vector<ExistingDocument> read_existing(Fields& fields) {
  const Json& given = fields.any("existing");
  std::vector<ExistingDocument> existing;
  if (given.is_object()) {
    for (const auto& item : given.items()) {
      if (!item.value().is_null()) existing.push_back({item.key(), item.key(), item.value()});
    }
  }
  for (const Json& entry : array_items(given)) {
    const bool is_triple =
        entry.is_array() && entry.size() == 3 && entry[0].is_string() && entry[1].is_string();
    existing.push_back(is_triple ? ExistingDocument{entry[0], entry[1], entry[2]} : ExistingDocument());
  }
  const auto is_sound = [](const ExistingDocument& document) {
    return !document.id.empty() && document.value.is_object();
  };
  if ((!given.is_null() && !given.is_structured()) || !std::ranges::all_of(existing, is_sound)) {
    fields.refuse(
        "existing",
        "must be an object of documents by their schema's name, or a list of [id, schema's name, document]");
  }
  return existing;
}

void read_tool_choice(Fields& fields, ExtractorRules& rules) {
  std::vector<std::string> choices{"auto", "any", "required"};
  for (const DocumentType& type : rules.types) choices.push_back(type.name);
  rules.tool_choice = choices[fields.choice("tool_choice", choices).value_or(0)];
}

Json failure_json(const ExtractionFailure& failure) {
  return {{"id", text_or_null(failure.call_id)},
          {"name", text_or_null(failure.name)},
          {"json_doc_id", text_or_null(failure.existing_id)},
          {"arguments", failure.arguments},
          {"problem", failure.problem}};
}

}  // namespace

Result<Extract> read_extract(const Json& request, const std::map<std::string, Json>& declared) {
  RESPOOL_TRY(whole, with_declared(request, declared));
  if (request.contains("extractor")) {
    for (const char* of_jobs : {"key", "max_shown"}) whole.erase(of_jobs);
  }
  Fields fields(whole);
  auto rules = std::make_shared<ExtractorRules>();
  read_rules(fields, *rules);
  read_tool_choice(fields, *rules);
  rules->unknown_schema = fields.choice<UnknownSchema>("unknown_schema").value_or(rules->unknown_schema);
  Extract extract{.rules = rules, .existing = read_existing(fields)};
  fields.refuse_unknown();
  RESPOOL_CHECK(fields.status());
  return extract;
}

void take_step(Fields& step, Extractor& extractor) {
  Fields objections = step.child("objections");
  for (const std::string& call : objections.keys()) extractor.object(call, objections.text(call));
  if (step.has("answer") && extractor.is_over())
    return step.refuse("answer", "comes after the end of the extraction");
  if (step.has("answer")) extractor.take(step.object("answer"));
  step.refuse_unknown();
}

Json request_json(const ChatRequest& request) {
  return {{"system", request.system},
          {"messages", Value::of(request.messages).to_json()},
          {"tools", request.tools},
          {"must_call", request.must_call}};
}

Json extracted_json(const Extracted& result) {
  Json calls = Json::array();
  Json responses = Json::array();
  Json metadata = Json::array();
  for (const ExtractedDocument& document : result.documents) {
    const std::string_view name = document.is_removed ? kRemoveTool : std::string_view(document.type);
    responses.push_back(document.is_removed ? Json{{"json_doc_id", document.existing_id}} : document.value);
    calls.push_back(
        {{"type", "tool_call"}, {"id", document.call_id}, {"name", name}, {"args", responses.back()}});
    metadata.push_back({{"id", document.call_id}, {"name", name}});
    if (!document.existing_id.empty()) metadata.back()["json_doc_id"] = document.existing_id;
    for (const std::string& path : document.unknown_fields)
      metadata.back()["unknown_fields"][path] = document.value.at(Json::json_pointer(path));
  }
  Json failures = Json::array();
  for (const ExtractionFailure& failure : result.failures) failures.push_back(failure_json(failure));
  const Json message = {{"type", "ai"}, {"content", result.text}, {"tool_calls", std::move(calls)}};
  return {{"messages", Json::array({message})},       {"responses", std::move(responses)},
          {"response_metadata", std::move(metadata)}, {"attempts", result.use.calls},
          {"failures", std::move(failures)},          {"error", error_json(result.error)},
          {"usage", usage_json(result.use)}};
}

}  // namespace respool
