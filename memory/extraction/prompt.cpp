#include "memory/extraction/prompt.h"

#include <algorithm>

#include <fmt/format.h>

#include "events/content.h"

namespace respool {
namespace {

constexpr std::size_t kIdsListed = 100;

constexpr std::string_view kHowToPatch =
    "To change a document, call PatchDoc with its json_doc_id and JSON Patch operations. Touch only what the "
    "conversation adds or corrects. To append to a list, add at its path followed by /-. If nothing needs "
    "changing, call PatchDoc with an empty list of patches.";

constexpr std::string_view kHowToWriteCalls =
    R"(Answer with tool calls. If you cannot make any, write each as JSON and nothing else: {"name": the tool, )"
    R"("arguments": {...}}. The tools are:)";

Json id_parameter() { return {{"type", "string"}, {"description", "The document's json_doc_id."}}; }

Json patch_tool() {
  static const Json kOperation = from_text(R"({"type": "object", "required": ["op", "path"], "properties": {
      "op": {"type": "string", "enum": ["add", "replace", "remove"]},
      "path": {"type": "string", "description": "A JSON Pointer, such as /address/city or /tags/-."},
      "value": {"description": "The new value, of any JSON type. Not for remove."}}})");
  static const Json kProperties = {{"json_doc_id", id_parameter()},
                                   {"patches", {{"type", "array"}, {"items", kOperation}}}};
  static const Json kTool = {
      {"name", kPatchTool},
      {"description", "Changes one document. The operations apply in order, all or none."},
      {"parameters",
       {{"type", "object"}, {"properties", kProperties}, {"required", {"json_doc_id", "patches"}}}}};
  return kTool;
}

Json remove_tool() {
  const Json properties = {{"json_doc_id", id_parameter()}};
  return {{"name", kRemoveTool},
          {"description", "Deletes one document that is wrong or no longer holds."},
          {"parameters",
           {{"type", "object"}, {"properties", properties}, {"required", Json::array({"json_doc_id"})}}}};
}

Json decline_tool() {
  return {{"name", kDeclineTool},
          {"description", "Says that the conversation gives no ground for a document."},
          {"parameters", {{"type", "object"}, {"properties", Json::object()}}}};
}

Json tools_of(const Offer& offer) {
  Json tools = Json::array();
  if (offer.patches) tools.push_back(patch_tool());
  for (const DocumentType* type : offer.types)
    tools.push_back(
        {{"name", type->tool}, {"description", type->description}, {"parameters", type->parameters}});
  if (offer.removals) tools.push_back(remove_tool());
  if (offer.declining) tools.push_back(decline_tool());
  return tools;
}

/// As JSON, so that nothing in a document can pass for an instruction of ours.
std::string documents_text(const Offer& offer, std::span<const Draft> drafts) {
  std::string documents;
  std::map<std::string_view, const DocumentType*> unoffered;
  for (const Draft& draft : drafts) {
    if (draft.is_removed) continue;
    documents += fmt::format("\n{{\"json_doc_id\":{},\"schema\":{},\"document\":{}}}", to_text(draft.id),
                             to_text(draft.type_name), to_text(draft.value()));
    if (draft.type && std::ranges::find(offer.types, draft.type) == offer.types.end())
      unoffered[draft.type_name] = draft.type;
  }
  if (documents.empty()) return "";
  std::string schemas;
  for (const auto& [name, type] : unoffered)
    schemas += fmt::format("The JSON Schema of {}: {}\n", name, to_text(type->parameters));
  return schemas + "The documents as they stand:" + documents;
}

std::string answer_text(const Json& answer) {
  std::vector<std::string> lines;
  for (const char* list : {"tool_calls", "invalid_tool_calls"}) {
    for (const Json& call : array_items(member(answer, list)))
      lines.push_back(fmt::format(R"({{"name":{},"arguments":{}}})", to_text(member(call, "name")),
                                  to_text(member(call, "args"))));
  }
  const std::string text =
      lines.empty() ? text_of_content(member(answer, "content")) : fmt::format("{}", fmt::join(lines, "\n"));
  return text.empty() ? "(no answer)" : text;
}

std::string failure_text(const ExtractionFailure& failure, std::span<const Draft> drafts) {
  if (failure.call_id.empty()) return failure.problem;
  const auto draft = std::ranges::find(drafts, failure.call_id, &Draft::call_id);
  if (draft != drafts.end()) return fmt::format("Document {}: {}", to_text(draft->id), failure.problem);
  return fmt::format("The call of {} with {} did nothing: {}", to_text(failure.name),
                     to_text(failure.arguments), failure.problem);
}

}  // namespace

ChatRequest extraction_request(const ExtractorRules& rules, const Offer& offer, std::span<const Draft> drafts,
                               const List& messages) {
  std::vector<std::string> parts;
  std::size_t first = 0;
  for (; first < messages.size(); ++first) {
    const Json message = json_of(messages.at(first));
    if (text_member(message, "type") != "system") break;
    parts.push_back(text_of_content(member(message, "content")));
  }
  Json tools = tools_of(offer);
  parts.push_back(rules.instructions);
  parts.push_back(documents_text(offer, drafts));
  if (offer.patches) parts.emplace_back(kHowToPatch);
  if (offer.describes_tools) parts.push_back(fmt::format("{}\n{}", kHowToWriteCalls, to_text(tools)));
  std::erase(parts, "");
  return {.model = rules.model,
          .system = fmt::format("{}", fmt::join(parts, "\n\n")),
          .messages = messages.slice(first, messages.size()),
          .tools = std::move(tools),
          .must_call = offer.must_call,
          .parameters = rules.parameters};
}

List repair_messages(const Json& answer, std::span<const ExtractionFailure> failures,
                     std::span<const Draft> drafts) {
  std::string text = "That answer has these problems:";
  for (const ExtractionFailure& failure : failures) text += "\n- " + failure_text(failure, drafts);
  text +=
      "\nPut them right with tool calls. Patch a document as it now stands; a patch that was not applied "
      "must be sent again whole. Do not repeat the calls that worked.";
  const std::vector<Blob> messages{blob_of({{"type", "ai"}, {"content", answer_text(answer)}}),
                                   blob_of({{"type", "human"}, {"content", text}})};
  return List(messages);
}

std::string unknown_document(const std::string& id, std::span<const Draft> drafts) {
  Json ids = Json::array();
  for (const Draft& draft : drafts) {
    if (!draft.is_removed && ids.size() < kIdsListed) ids.push_back(draft.id);
  }
  return fmt::format("there is no document with the json_doc_id {}; {}", to_text(id),
                     ids.empty() ? "none exists" : "the ids are " + to_text(ids));
}

std::string new_document_id(std::span<const Draft> drafts) {
  std::string id = fmt::format("new-{}", std::ranges::count(drafts, true, &Draft::is_new) + 1);
  while (std::ranges::find(drafts, id, &Draft::id) != drafts.end()) id += '+';
  return id;
}

}  // namespace respool
