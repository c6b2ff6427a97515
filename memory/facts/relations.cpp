#include "memory/facts/relations.h"

#include <algorithm>
#include <array>

#include "events/limits.h"
#include "memory/search/words.h"

namespace respool {
namespace {

constexpr auto kNamesOfSelf = std::to_array<std::string_view>(
    {"i", "me", "myself", "user", "the_user", "self", "user_id", "我", "用户"});
constexpr auto kCompanyForms = std::to_array<std::string_view>(
    {"_inc", "_corp", "_corporation", "_co", "_company", "_ltd", "_llc", "_gmbh", "有限公司", "公司"});
// In shorter names one letter makes another name, as in Ann and Anna.
constexpr std::size_t kShortestMisspeltName = 8;

bool is_ascii_letter(char byte) { return byte >= 'a' && byte <= 'z'; }
bool is_ascii_alnum(char byte) { return is_ascii_letter(byte) || (byte >= '0' && byte <= '9'); }

std::string likeness_key(std::string_view name) {
  if (name.starts_with("the_")) name.remove_prefix(4);
  for (const std::string_view form : kCompanyForms) {
    if (name.size() > form.size() && name.ends_with(form)) name.remove_suffix(form.size());
  }
  std::string key(name);
  // The underscore of "1_2" is what keeps it from "12".
  if (std::ranges::none_of(key, [](char byte) { return byte >= '0' && byte <= '9'; })) std::erase(key, '_');
  return key;
}

/// Whether the longer is the shorter with a plural's "s", or with one letter doubled.
bool is_one_letter_more(std::string_view longer, std::string_view shorter) {
  if (shorter.size() < kShortestMisspeltName || longer.size() != shorter.size() + 1) return false;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(longer, shorter).in1 - longer.begin());
  if (longer.substr(at + 1) != shorter.substr(at) || !is_ascii_letter(longer[at])) return false;
  return at == shorter.size() ? longer[at] == 's' : at > 0 && longer[at] == longer[at - 1];
}

std::string first_text(const Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const std::string_view text = text_member(object, key); !text.empty()) return std::string(text);
  }
  return "";
}

Relation relation_in(const Json& given) {
  if (given.is_array() && given.size() == 3 && std::ranges::all_of(given, &Json::is_string))
    return {given[0], given[1], given[2]};
  return {first_text(given, {"source", "subject"}),
          first_text(given, {"relationship", "relation", "predicate"}),
          first_text(given, {"target", "destination", "object"}), first_text(given, {"source_type"}),
          first_text(given, {"target_type", "destination_type"})};
}

bool is_whole(const Relation& relation) {
  return !relation.source.empty() && !relation.relationship.empty() && !relation.target.empty();
}

}  // namespace

Json relations_json(const std::vector<Relation>& relations) {
  Json list = Json::array();
  for (const Relation& relation : relations) {
    Json& object = list.emplace_back();
    object["source"] = relation.source;
    object["relationship"] = relation.relationship;
    object["target"] = relation.target;
    if (!relation.source_type.empty()) object["source_type"] = relation.source_type;
    if (!relation.target_type.empty()) object["target_type"] = relation.target_type;
  }
  return list;
}

std::vector<Relation> relations_in(const Json& list) {
  std::vector<Relation> relations;
  for (const Json& given : list) {
    if (Relation relation = relation_in(given); is_whole(relation)) relations.push_back(std::move(relation));
  }
  return relations;
}

std::string entity_name(std::string_view name) {
  std::string plain;
  for (const char byte : folded(name)) {
    if (is_ascii_alnum(byte) || byte == '+' || byte == '#' || static_cast<unsigned char>(byte) >= 0x80) {
      plain += byte;
    } else if (!plain.empty() && plain.back() != '_') {
      plain += '_';
    }
  }
  if (plain.ends_with('_')) plain.pop_back();
  return plain;
}

bool names_entity(std::string_view text, std::string_view name) {
  if (name.empty()) return false;
  for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    const bool starts_word = at == 0 || !is_ascii_alnum(text[at - 1]) || !is_ascii_alnum(name.front());
    const bool ends_word = end == text.size() || !is_ascii_alnum(text[end]) || !is_ascii_alnum(name.back());
    if (starts_word && ends_word) return true;
  }
  return false;
}

Entities::Entities(std::string self, const std::vector<std::string>& known) : self_(std::move(self)) {
  for (const std::string& name : known) known_.push_back({name, likeness_key(name)});
}

std::vector<Relation> Entities::merge(const std::vector<Relation>& relations) {
  std::vector<Relation> merged;
  for (const Relation& given : relations) {
    Relation relation{settle(given.source), entity_name(given.relationship), settle(given.target),
                      entity_name(given.source_type), entity_name(given.target_type)};
    if (is_whole(relation) && std::ranges::find(merged, relation) == merged.end())
      merged.push_back(std::move(relation));
  }
  return merged;
}

/// Empty for what is too long to be a name.
std::string Entities::settle(std::string_view given) {
  std::string name = entity_name(given);
  if (name == entity_name(self_) || std::ranges::find(kNamesOfSelf, name) != kNamesOfSelf.end()) return self_;
  if (name.empty() || name.size() > kMaxIdBytes) return "";
  std::string key = likeness_key(name);
  const auto alike = std::ranges::find_if(known_, [&](const Entity& entity) {
    return entity.key == key || is_one_letter_more(entity.key, key) || is_one_letter_more(key, entity.key);
  });
  if (alike != known_.end()) return alike->name;
  known_.push_back({name, std::move(key)});
  return name;
}

}  // namespace respool
