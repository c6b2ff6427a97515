#pragma once

#include <span>

#include "memory/extraction/extractor.h"

// Everything that an extractor says to a model.
namespace respool {

/// What the model may do in one answer.
struct Offer {
  std::vector<const DocumentType*> types;  // of which it may make new documents
  bool patches = false;
  bool removals = false;
  bool declining = false;
  bool must_call = false;
  bool describes_tools = false;  // in the text as well
};

/// System messages at the start of `messages` are moved into the request's system text, ahead of ours.
ChatRequest extraction_request(const ExtractorRules& rules, const Offer& offer, std::span<const Draft> drafts,
                               const List& messages);

/// The model's last answer and what is wrong, as plain text, which every service takes.
List repair_messages(const Json& answer, std::span<const ExtractionFailure> failures,
                     std::span<const Draft> drafts);

std::string unknown_document(const std::string& id, std::span<const Draft> drafts);
/// An id that is easy for a model to copy, and that none of `drafts` has.
std::string new_document_id(std::span<const Draft> drafts);

}  // namespace respool
