#include "memory/facts/proposals.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "events/content.h"
#include "events/limits.h"
#include "memory/extraction/model_calls.h"
#include "memory/facts/fact.h"
#include "memory/json/model_text.h"

namespace respool {
namespace {

struct ActionWord {
  std::string_view word;
  std::optional<FactAction> action;  // none for "change nothing"
};

using enum FactAction;
constexpr auto kActionWords = std::to_array<ActionWord>({{"add", add},
                                                         {"new", add},
                                                         {"create", add},
                                                         {"insert", add},
                                                         {"update", update},
                                                         {"replace", update},
                                                         {"change", update},
                                                         {"forget", forget},
                                                         {"delete", forget},
                                                         {"remove", forget},
                                                         {"none", {}},
                                                         {"nothing", {}},
                                                         {"noop", {}},
                                                         {"keep", {}},
                                                         {"no_change", {}},
                                                         {"ignore", {}}});
constexpr std::array kListNames = {"facts", "memory", "memories", "changes", "actions", "operations"};

tl::unexpected<Error> unreadable(std::string_view problem) {
  return fail(Code::extraction_failed, std::string(problem));
}

/// A number is read as its digits.
std::string any_text(const Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const Json& value = member(object, key);
    if (value.is_number()) return to_text(value);
    if (value.is_string()) return trimmed(value.get_ref<const std::string&>());
  }
  return "";
}

class ProposalReader {
 public:
  /// Whether `value` is an answer at all.
  Result<bool> read(const Json& value) {
    if (value.is_array()) return read_list(value, add).map([] { return true; });
    // A model without tool calling may write the call out as text.
    for (const char* wrapper : {"arguments", "parameters"}) {
      if (member(value, wrapper).is_object()) return read(value[wrapper]);
    }
    if (!any_text(value, {"text", "fact", "action", "event"}).empty())
      return read_one(value, add).map([] { return true; });
    bool is_answer = value.empty();
    for (const auto& item : value.items()) {
      const auto* word = std::ranges::find(kActionWords, item.key(), &ActionWord::word);
      const bool is_named_for_action = word != kActionWords.end() && word->action;
      if (!is_named_for_action && std::ranges::find(kListNames, item.key()) == kListNames.end()) continue;
      RESPOOL_CHECK(read_list(item.value(), is_named_for_action ? *word->action : add));
      is_answer = true;
    }
    for (Relation& relation : relations_in(member(value, "relations"))) attach(std::move(relation));
    return is_answer;
  }

  std::vector<Proposal> take() { return std::move(proposals_); }

 private:
  Result<> read_list(const Json& list, FactAction usual) {
    if (list.is_object()) return read_one(list, usual);
    // Some models put the list's JSON in a string.
    if (list.is_string() && list.get_ref<const std::string&>().starts_with('[')) {
      const auto inner = parse_json(list.get_ref<const std::string&>());
      return inner ? read_list(*inner, usual) : unreadable("its list of facts is malformed");
    }
    for (const Json& entry : list) RESPOOL_CHECK(read_one(entry, usual));
    return {};
  }

  Result<> read_one(const Json& entry, FactAction usual) {
    if (proposals_.size() == kMaxFactsPerAdd)
      return unreadable(fmt::format("it has over {} facts", kMaxFactsPerAdd));
    if (!entry.is_object()) return read_one({{usual == forget ? "id" : "text", entry}}, usual);
    const std::string word = entity_name(any_text(entry, {"action", "event", "op"}));
    const auto* known = std::ranges::find(kActionWords, word, &ActionWord::word);
    if (known == kActionWords.end() && !word.empty())
      return unreadable("an action in it is not add, update or forget");
    if (!word.empty() && !known->action) return {};
    const std::initializer_list<std::string_view> text_keys = {"text", "fact", "memory", "content",
                                                               "new_text"};
    Proposal proposal{.action = word.empty() ? usual : *known->action,
                      .id = any_text(entry, {"id"}),
                      .old_text = any_text(entry, {"old_memory", "old_text"}),
                      .text = any_text(entry, text_keys),
                      .date = any_text(entry, {"date"}),
                      .relations = relations_in(member(entry, "relations"))};
    if (proposal.action != forget &&
        std::ranges::none_of(text_keys, [&](auto key) { return entry.contains(key); }))
      return unreadable("a fact in it has no \"text\"");
    if (proposal.text.size() > kMaxFactBytes) return unreadable("a fact in it is too long");
    for (const Json& category : member(entry, entry.contains("category") ? "category" : "categories")) {
      if (category.is_string()) proposal.categories.push_back(category);
    }
    if (proposal.action == forget || !proposal.text.empty()) proposals_.push_back(std::move(proposal));
    return {};
  }

  /// A relation that came beside the facts goes to the one that names most of its ends.
  void attach(Relation relation) {
    const auto fit = [&](const Proposal& proposal) {
      if (proposal.action == forget) return -1;
      const std::string words = entity_name(proposal.text);
      return (names_entity(words, entity_name(relation.target)) ? 2 : 0) +
             (names_entity(words, entity_name(relation.source)) ? 1 : 0);
    };
    const auto best = std::ranges::max_element(proposals_, {}, fit);
    if (best != proposals_.end()) best->relations.push_back(std::move(relation));
  }

  std::vector<Proposal> proposals_;
};

Result<std::vector<Json>> values_in(const Json& answer) {
  RESPOOL_CHECK(check_not_cut_off(answer));
  if (!member(answer, "invalid_tool_calls").empty())
    return unreadable("the JSON of its tool call is malformed or cut off");
  std::vector<Json> values;
  for (const Json& call : member(answer, "tool_calls")) values.push_back(member(call, "args"));
  return values.empty() ? json_in(text_of_content(member(answer, "content"))) : values;
}

}  // namespace

Result<std::vector<Proposal>> proposals_in(const Json& answer) {
  RESPOOL_TRY(values, values_in(answer));
  ProposalReader reader;
  bool is_answered = false;
  for (const Json& value : values) {
    RESPOOL_TRY(is_answer, reader.read(value));
    is_answered = is_answered || is_answer;
  }
  if (!is_answered) return unreadable("it holds no list of facts");
  std::vector<Proposal> proposals = reader.take();
  for (const Proposal& proposal : proposals) {
    if (proposal.relations.size() > kMaxRelationsPerFact)
      return unreadable(fmt::format("a fact in it has over {} relations", kMaxRelationsPerFact));
  }
  return proposals;
}

}  // namespace respool
