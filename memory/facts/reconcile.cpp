#include "memory/facts/reconcile.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "memory/search/terms.h"

namespace respool {
namespace {

/// The user's "yes" to a question makes its words their own.
std::string without_questions(std::string_view text) {
  std::string kept;
  std::size_t settled = 0;  // where the last sentence that was kept ends
  for (const char byte : text) {
    kept += byte;
    const auto ends_in = [&](std::string_view mark) { return kept.ends_with(mark); };
    if (ends_in("?") || ends_in("？")) kept.resize(settled);
    if (ends_in(". ") || ends_in("!") || ends_in("\n") || ends_in("。") || ends_in("！"))
      settled = kept.size();
  }
  return kept;
}

/// Finds the messages that a fact rests on by the words that they share with it, which works with any model.
class Sources {
 public:
  explicit Sources(const std::vector<Utterance>& transcript) {
    for (const Utterance& said : transcript) {
      if (said.is_source) {
        sources_.emplace_back(said.message_id, query_terms(said.text));
      } else {
        others_words_ += entity_name(without_questions(said.text)) + '\n';
      }
    }
  }

  /// Those that share most with `text`, which are all of them if none shares a word.
  std::vector<std::string> of(std::string_view text) const {
    const std::vector<Term> terms = query_terms(text);
    const std::size_t most = most_shared(terms);
    std::vector<std::string> ids;
    for (const auto& [id, said] : sources_) {
      if (shared(terms, said) == most && (ids.empty() || ids.back() != id)) ids.push_back(id);
    }
    return ids;
  }

  /// Whether `text` is copied from the assistant, as a recalled memory is, with no word of the user's.
  bool is_echo(std::string_view text) const {
    return names_entity(others_words_, entity_name(text)) && most_shared(query_terms(text)) == 0;
  }

 private:
  static std::size_t shared(const std::vector<Term>& terms, const std::vector<Term>& said) {
    return std::ranges::count_if(terms, [&](Term term) { return std::ranges::binary_search(said, term); });
  }

  std::size_t most_shared(const std::vector<Term>& terms) const {
    std::size_t most = 0;
    for (const auto& [id, said] : sources_) most = std::max(most, shared(terms, said));
    return most;
  }

  std::vector<std::pair<std::string, std::vector<Term>>> sources_;
  std::string others_words_;
};

/// Such as the "..." of the prompt's example, which a small model copies.
bool is_wordless(std::string_view text) {
  return std::ranges::all_of(text,
                             [](unsigned char c) { return std::ispunct(c) != 0 || std::isspace(c) != 0; });
}

class Reconciler {
 public:
  Reconciler(const Occasion& occasion, const Surroundings& stored, Stamp ids)
      : occasion_(occasion),
        pattern_(occasion.addition.pattern),
        stored_(stored),
        ids_(ids),
        sources_(occasion.transcript),
        entities_(pattern_.scope.owner().id, stored.entities) {}

  Reconciled run(const std::vector<Proposal>& proposals) {
    for (const Proposal& proposal : proposals) {
      if (proposal.action != FactAction::forget) asserted_.insert(text_hash(proposal.text));
    }
    // Updates go first, so that an add of the same text is seen to be a repeat.
    for (const FactAction action : {FactAction::update, FactAction::forget, FactAction::add}) {
      for (const Proposal& proposal : proposals) {
        if (proposal.action == action) take(proposal);
      }
    }
    return std::move(result_);
  }

 private:
  void take(const Proposal& proposal) {
    if (proposal.action != FactAction::forget && is_wordless(proposal.text))
      return warn("a fact was left out, because it has no words");
    if (proposal.action != FactAction::forget && sources_.is_echo(proposal.text))
      return warn("a fact was left out, because only the assistant said it");
    if (is_overruled(proposal)) return warn("a change was left out, because a later job has overruled it");
    if (proposal.action == FactAction::add) return add(proposal);
    if (const Fact* old = target_of(proposal))
      return proposal.action == FactAction::update ? update(*old, proposal) : forget(*old);
    if (proposal.action == FactAction::update) add(proposal);
  }

  bool is_overruled(const Proposal& proposal) const {
    if (proposal.action != FactAction::forget && stored_.later.retracted.contains(text_hash(proposal.text)))
      return true;
    const Fact* old = proposal.action == FactAction::add ? nullptr : shown_fact(proposal);
    return old && stored_.later.ids.contains(old->id);
  }

  /// Null, with a warning, unless it is a fact that the model was shown and may change.
  const Fact* target_of(const Proposal& proposal) {
    const Fact* old = shown_fact(proposal);
    if (old && reason_to_keep(*old).empty()) return old;
    const std::string problem = old ? fmt::format("memory {}, which {}", old->id, reason_to_keep(*old))
                                    : std::string("a memory that it was not shown");
    warn(fmt::format(
        "the model asked to {} {}; {}", name_of(proposal.action), problem,
        proposal.action == FactAction::update ? "the new text was added instead" : "nothing was deleted"));
    return nullptr;
  }

  /// Empty if this add may change it.
  std::string_view reason_to_keep(const Fact& old) const {
    if (std::ranges::find(result_.changed, old.id, &Fact::id) != result_.changed.end())
      return "it had just changed";
    if (old.is_immutable) return "is immutable";
    // A day's grace, since a timestamp may be a bare day, or be taken before an earlier add was stored.
    const auto& timestamp = occasion_.addition.timestamp;
    if (timestamp && old.given_updated_at > iso_time(timestamp->time + std::chrono::days(1)))
      return "is newer than this conversation";
    return {};
  }

  const Fact* shown_fact(const Proposal& proposal) const {
    const std::string& quoted = proposal.action == FactAction::forget && proposal.old_text.empty()
                                    ? proposal.text
                                    : proposal.old_text;
    // A text that it quotes whole is surer than a number.
    for (const Fact& fact : stored_.shown) {
      if (!quoted.empty() && text_hash(fact.text) == text_hash(quoted)) return &fact;
    }
    for (std::size_t number = 0; number < stored_.shown.size(); ++number) {
      const Fact& fact = stored_.shown[number];
      if (proposal.id == std::to_string(number) || proposal.id == fact.id) return &fact;
    }
    return nullptr;
  }

  void add(const Proposal& proposal) {
    if (is_kept(proposal.text)) return;
    Fact fact = pattern_;
    fact.id = ids_.uuid();
    state(std::move(fact), proposal);
  }

  void update(const Fact& old, const Proposal& proposal) {
    if (text_hash(old.text) == text_hash(proposal.text)) return;
    if (is_kept(proposal.text)) return forget(old);
    Fact fact{
        .id = old.id,
        .scope = old.scope,
        .metadata = old.metadata,
        .categories = proposal.categories.empty() ? old.categories : pattern_.categories,
        .expiration_date = pattern_.expiration_date.empty() ? old.expiration_date : pattern_.expiration_date,
        .is_immutable = pattern_.is_immutable,
        .given_created_at = old.given_created_at,
        .given_updated_at = pattern_.given_updated_at,
        .version = old.version};
    add_metadata(fact, pattern_.metadata);
    state(std::move(fact), proposal);
  }

  void forget(const Fact& old) {
    if (asserted_.contains(text_hash(old.text))) return;  // to drop it and add it again changes nothing
    result_.changed.push_back(
        {.id = old.id, .version = old.version, .origin = {.messages = sources_.of(old.text)}});
  }

  void state(Fact fact, const Proposal& proposal) {
    fact.text = proposal.text;
    fact.relations = entities_.merge(proposal.relations);
    fact.date = day_meant(proposal.text, occasion_.day);
    if (fact.date.empty() && start_of_day(proposal.date)) fact.date = proposal.date;
    for (const std::string& category : proposal.categories) {
      if (is_offered(category) && std::ranges::find(fact.categories, category) == fact.categories.end())
        fact.categories.push_back(category);
    }
    fact.origin.messages = sources_.of(fact.text);
    written_.insert(text_hash(fact.text));
    result_.changed.push_back(std::move(fact));
  }

  bool is_offered(const std::string& category) const {
    const auto names = std::views::keys(occasion_.addition.guidance.categories);
    return names.empty() ? !category.empty() : std::ranges::find(names, category) != names.end();
  }

  /// Whether a fact will have this text once the changes so far are made.
  bool is_kept(std::string_view text) const {
    const std::string hash = text_hash(text);
    const auto [first, last] = stored_.twins.equal_range(hash);
    return written_.contains(hash) || std::any_of(first, last, [&](const auto& twin) {
             return std::ranges::find(result_.changed, twin.second.id, &Fact::id) == result_.changed.end();
           });
  }

  void warn(std::string warning) { result_.warnings.push_back(std::move(warning)); }

  const Occasion& occasion_;
  const Fact& pattern_;
  const Surroundings& stored_;
  Stamp ids_;
  Sources sources_;
  Entities entities_;
  std::set<std::string> asserted_;  // the hashes of the texts that the model holds true
  std::set<std::string> written_;
  Reconciled result_;
};

bool is_same_note(const Fact& a, const Fact& b) {
  const bool has_same_metadata = a.metadata == b.metadata || (a.metadata.empty() && b.metadata.empty());
  return has_same_metadata &&
         std::tie(a.text, a.scope, a.expiration_date, a.is_immutable, a.conversation) ==
             std::tie(b.text, b.scope, b.expiration_date, b.is_immutable, b.conversation);
}

/// Turns that come in separate adds belong together if they share a run or a day. Empty for a lone note.
std::string conversation_of(const Occasion& occasion, Stamp& ids) {
  const Scope& scope = occasion.addition.pattern.scope;
  const bool has_speakers =
      !std::ranges::all_of(occasion.transcript, &std::string::empty, &Utterance::speaker);
  if (has_speakers || occasion.addition.timestamp || !scope[ScopeKind::run].empty())
    return short_hash(to_text(scope.json()) + occasion.day);
  return occasion.transcript.size() > 1 ? short_hash(ids.uuid()) : "";
}

}  // namespace

Reconciled reconcile(const Occasion& occasion, const std::vector<Proposal>& proposals,
                     const Surroundings& stored, Stamp ids) {
  return Reconciler(occasion, stored, ids).run(proposals);
}

Reconciled keep_verbatim(const Occasion& occasion, const Surroundings& stored, Stamp ids) {
  Reconciled result;
  Fact fact = occasion.addition.pattern;
  fact.conversation = conversation_of(occasion, ids);
  if (occasion.addition.timestamp) fact.date = occasion.day;
  for (const Utterance& said : occasion.transcript) {
    fact.id = ids.uuid();
    fact.text = said.text;
    fact.role = said.role;
    fact.speaker = said.speaker;
    fact.origin.messages = {said.message_id};
    const auto is_repeated = [&](const auto& twin) { return is_same_note(twin.second, fact); };
    const auto twin =
        fact.conversation.empty() ? std::ranges::find_if(stored.twins, is_repeated) : stored.twins.end();
    twin == stored.twins.end() ? result.changed.push_back(fact) : result.repeated.push_back(twin->second.id);
  }
  return result;
}

}  // namespace respool
