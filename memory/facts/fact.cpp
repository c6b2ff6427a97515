#include "memory/facts/fact.h"

#include <array>
#include <locale>
#include <set>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <unicode/unistr.h>

#include "events/limits.h"

namespace respool {
namespace {

struct TextField {
  const char* name;
  std::string Fact::* member;
};

constexpr auto kTextFields = std::to_array<TextField>({{"text", &Fact::text},
                                                       {"date", &Fact::date},
                                                       {"expiration_date", &Fact::expiration_date},
                                                       {"role", &Fact::role},
                                                       {"actor_id", &Fact::speaker},
                                                       {"conversation", &Fact::conversation},
                                                       {"created_at", &Fact::given_created_at},
                                                       {"updated_at", &Fact::given_updated_at}});

constexpr std::size_t kHashDigits = 16;  // enough to tell apart the few things that are compared

/// Unlike a search's folding it keeps accents, which can be all that tells two facts apart.
std::string case_folded(std::string_view text) {
  icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
  std::string bytes;
  letters.foldCase().toUTF8String(bytes);
  return bytes;
}

Json value_of(const Fact& fact) {
  Json value = fact.scope.json();
  for (const auto& [name, text] : kTextFields) {
    if (!(fact.*text).empty()) value[name] = fact.*text;
  }
  value["hash"] = text_hash(fact.text);
  if (!fact.metadata.empty()) value["metadata"] = fact.metadata;
  if (!fact.categories.empty()) value["categories"] = fact.categories;
  if (!fact.relations.empty()) value["relations"] = relations_json(fact.relations);
  if (fact.is_immutable) value["immutable"] = true;
  return value;
}

std::vector<std::string> tags_of(const Fact& fact) {
  const ScopeId owner = fact.scope.owner();
  std::set<std::string> tags = {id_tag(fact.id)};
  for (const ScopeId& id : fact.scope.ids()) {
    if (id.kind != owner.kind) tags.insert(id.tag());
  }
  // The owner is in nearly every relation, so following it would lead to everything.
  for (const Relation& relation : fact.relations) {
    for (const std::string& name : {relation.source, relation.target}) {
      if (name != owner.id) tags.insert(entity_tag_prefix(owner.ns()) + name);
    }
  }
  return {tags.begin(), tags.end()};
}

}  // namespace

Fact fact_of(std::string id, const Json& value) {
  Fact fact{.id = std::move(id), .relations = relations_in(member(value, "relations"))};
  for (const auto& [name, text] : kTextFields) fact.*text = text_member(value, name);
  for (const ScopeKind kind : kScopeKinds) fact.scope[kind] = text_member(value, id_field(kind));
  if (member(value, "metadata").is_object()) fact.metadata = value["metadata"];
  for (const Json& category : member(value, "categories")) {
    if (category.is_string()) fact.categories.push_back(category);
  }
  fact.is_immutable = member(value, "immutable") == true;
  return fact;
}

Fact fact_of(const Item& item) {
  Fact fact = fact_of(item.at.key, item.value.empty() ? Json() : from_text(item.value));
  fact.version = item.version;
  fact.origin = item.origin;
  return fact;
}

ItemChange change_for(const Fact& fact) {
  ItemChange change{{.key = fact.id, .origin = {.messages = fact.origin.messages}}, fact.version};
  if (fact.text.empty()) return change;
  change.put.value = to_text(value_of(fact));
  Indexing& indexing = change.put.indexing;
  indexing.fields = {"text"};
  if (!fact.conversation.empty()) indexing.turn = {fact.conversation, fact.speaker, fact.date};
  indexing.tags = tags_of(fact);
  return change;
}

void add_metadata(Fact& fact, const Json& more) {
  for (const auto& item : more.items()) {
    if (!item.value().is_null()) {
      fact.metadata[item.key()] = item.value();
    } else if (fact.metadata.is_object()) {
      fact.metadata.erase(item.key());
    }
  }
}

// Members are stored in the order of their names, so metadata, which may hold any, lies between these two.
std::string_view stored_hash(std::string_view value) {
  constexpr std::string_view kName = R"("hash":")";
  const std::size_t at = value.find(kName);
  return at == std::string_view::npos ? "" : value.substr(at + kName.size(), kHashDigits);
}

std::string_view stored_time(std::string_view value) {
  constexpr std::string_view kName = R"("updated_at":")";
  const std::size_t at = value.find(kName, value.rfind(R"("text":")"));
  if (at == std::string_view::npos) return "";
  value.remove_prefix(at + kName.size());
  return value.substr(0, value.find('"'));
}

std::string trimmed(std::string_view text) {
  return boost::trim_copy(std::string(text), std::locale::classic());
}

std::string short_hash(std::string_view text) {
  std::string digits = format_uuid(hash_uuid(text));
  std::erase(digits, '-');
  return digits.substr(0, kHashDigits);
}

std::string text_hash(std::string_view text) {
  std::string plain;
  for (const char byte : case_folded(trimmed(text))) {
    const bool is_blank = std::isspace(byte, std::locale::classic());
    if (!is_blank || !plain.ends_with(' ')) plain += is_blank ? ' ' : byte;
  }
  for (const std::string_view stop : {".", "。"}) {
    if (plain.ends_with(stop)) plain.resize(plain.size() - stop.size());
  }
  return short_hash(plain);
}

void check_fact_text(Fields& fields, std::string_view key, std::string_view text) {
  if (trimmed(text).empty()) fields.refuse(key, "must hold some text");
  if (text.size() > kMaxFactBytes)
    fields.refuse(key, fmt::format("can be at most {} bytes long", kMaxFactBytes));
}

Json read_fact_metadata(Fields& fields) {
  const Json& metadata = fields.object("metadata");
  if (to_text(metadata).size() > kMaxFactMetadataBytes)
    fields.refuse("metadata", fmt::format("can be at most {} bytes long", kMaxFactMetadataBytes));
  return metadata;
}

std::string id_tag(std::string_view id) { return fmt::format("fact:{}", id); }

std::string entity_tag_prefix(const Labels& ns) {
  return fmt::format("entity:{}:", short_hash(namespace_name(ns)));
}

Json brief_memory_json(const Fact& fact, std::string_view created_at, std::string_view updated_at) {
  Json memory;
  const auto add_text = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) memory[key] = text;
  };
  memory["id"] = fact.id;
  memory["memory"] = fact.text;
  for (const ScopeKind kind : kScopeKinds) add_text(id_field(kind), fact.scope[kind]);
  if (!fact.metadata.empty()) memory["metadata"] = fact.metadata;
  if (!fact.categories.empty()) memory["categories"] = fact.categories;
  if (!fact.relations.empty()) memory["relations"] = relations_json(fact.relations);
  add_text("date", fact.date);
  add_text("expiration_date", fact.expiration_date);
  add_text("role", fact.role);
  add_text("actor_id", fact.speaker);
  add_text("created_at",
           fact.given_created_at.empty() ? created_at : std::string_view(fact.given_created_at));
  add_text("updated_at",
           fact.given_updated_at.empty() ? updated_at : std::string_view(fact.given_updated_at));
  return memory;
}

Json memory_json(const Item& item) {
  const Fact fact = fact_of(item);
  Json memory = brief_memory_json(fact, iso_time(item.created_at), iso_time(item.updated_at));
  for (const ScopeKind kind : kScopeKinds) memory.emplace(id_field(kind), nullptr);
  for (const char* key : {"date", "expiration_date", "role", "actor_id"}) memory.emplace(key, nullptr);
  for (const char* key : {"categories", "relations"}) memory.emplace(key, Json::array());
  memory.emplace("metadata", Json::object());
  memory["hash"] = text_hash(fact.text);
  memory["immutable"] = fact.is_immutable;
  memory["event_id"] = text_or_null(fact.origin.job.text);
  memory["thread_id"] = text_or_null(fact.origin.thread.text);
  memory["message_ids"] = fact.origin.messages;
  return memory;
}

}  // namespace respool
