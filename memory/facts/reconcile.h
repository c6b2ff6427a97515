#pragma once

#include <map>
#include <set>

#include "memory/facts/prompts.h"
#include "memory/facts/proposals.h"

// Decides what an add does to the stored facts. The model proposes; nothing that it says is taken on trust.
namespace respool {

/// What the jobs that came after an add have done. There are none unless it failed and is retried.
struct Corrections {
  std::set<std::string> ids;        // of the facts that they wrote
  std::set<std::string> retracted;  // the `text_hash` of each text that they replaced or forgot
};

/// What was read of the scope's facts.
struct Surroundings {
  std::vector<Fact> shown;                 // to the model, in that order
  std::multimap<std::string, Fact> twins;  // by `text_hash`: those with the text of a new one
  std::vector<std::string> entities;
  Corrections later;
};

struct Reconciled {
  std::vector<Fact> changed;          // as they are to be stored
  std::vector<std::string> repeated;  // the ids of facts that were there already
  std::vector<std::string> warnings;  // what was left out or repaired, and why
};

/// A change to a fact that the model was not shown changes nothing, and a text that is stored is not stored
/// again. New ids come from `ids`.
Reconciled reconcile(const Occasion& occasion, const std::vector<Proposal>& proposals,
                     const Surroundings& stored, Stamp ids);

/// Keeps each of the transcript's messages as it is, as a turn of a conversation. A lone message with no
/// speaker, run or time is a note rather than a turn, and is not stored twice.
Reconciled keep_verbatim(const Occasion& occasion, const Surroundings& stored, Stamp ids);

}  // namespace respool
