#pragma once

#include "events/calls.h"
#include "memory/facts/addition.h"
#include "memory/facts/transcript.h"

// What the model is asked. The prompts are short, since every add pays for them and small models lose their
// way in long ones.
namespace respool {

/// What one add is about.
struct Occasion {
  Addition addition;
  std::vector<Utterance> transcript;
  std::string day;  // of the conversation
};

/// Asks for the facts in the transcript and for what they do to the `known` ones, which it numbers from 0.
ChatRequest reconciling_request(const Occasion& occasion, const std::vector<Fact>& known);

/// Asks for the facts alone, with the caller's own prompt.
ChatRequest listing_request(const Occasion& occasion);

/// `request` again, after an answer that could not be read.
ChatRequest corrected_request(ChatRequest request, const Error& problem);

}  // namespace respool
