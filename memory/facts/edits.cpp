#include "memory/facts/edits.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "events/limits.h"
#include "memory/facts/dates.h"

namespace respool {
namespace {

std::string read_iso_time(Fields& fields, std::string_view key) {
  const auto given = read_local_time(fields, key);
  return given ? iso_time(given->time) : "";
}

std::vector<Relation> read_relations(Fields& fields, const ScopeId& owner) {
  const std::vector<Relation> given = relations_in(fields.any("relations"));
  if (given.size() <= kMaxRelationsPerFact) return Entities(owner.id, {}).merge(given);
  fields.refuse("relations", fmt::format("can hold at most {}", kMaxRelationsPerFact));
  return {};
}

Fact read_memory(Fields& fields) {
  // The hosted API calls the run a session in listings.
  Json ids = {{"run_id", fields.any("session_id")}};
  for (const ScopeKind kind : kScopeKinds) {
    if (fields.has(id_field(kind))) ids[id_field(kind)] = fields.any(id_field(kind));
  }
  Fields scope(ids);
  Fact fact{
      .id = fields.required_text("id"),
      .text = fields.text("memory"),
      .scope = read_scope(scope),
      .metadata = read_fact_metadata(fields),
      .categories = fields.texts("categories"),
      .date = read_day(fields, "date"),
      .expiration_date = read_day(fields, "expiration_date"),
      .is_immutable = fields.flag("immutable"),
      .role = fields.text("role"),
      .speaker = fields.text("actor_id"),
      .given_created_at = read_iso_time(fields, "created_at"),
      .given_updated_at = read_iso_time(fields, fields.has("updated_at") ? "updated_at" : "created_at")};
  fact.relations = read_relations(fields, fact.scope.owner());
  check_fact_text(fields, "memory", fact.text);
  if (!scope.status())
    fields.refuse("", "needs a user_id, agent_id, app_id or run_id that is not empty or \"*\"");
  if (fact.id.size() > kMaxIdBytes || fact.id.find('\0') != std::string::npos)
    fields.refuse("id", fmt::format("can be at most {} bytes long, with no NUL", kMaxIdBytes));
  return fact;
}

std::string sentence_of(const Relation& relation) {
  std::string text = fmt::format("{} {} {}", relation.source, relation.relationship, relation.target);
  std::ranges::replace(text, '_', ' ');
  return text;
}

void add_relations(ImportedFacts& imported, const std::vector<Relation>& relations) {
  const Labels ns = imported.current.empty() ? Labels() : imported.current.front().scope.owner().ns();
  std::set<std::string> stated;
  bool has_one_owner = !ns.empty();
  for (const Fact& fact : imported.current) {
    has_one_owner = has_one_owner && fact.scope.owner().ns() == ns;
    for (const Relation& relation : fact.relations) stated.insert(sentence_of(relation));
  }
  const ScopeId owner = has_one_owner ? imported.current.front().scope.owner() : ScopeId();
  for (const Relation& given : relations) {
    if (stated.contains(sentence_of(given))) continue;
    Fact fact{.relations = Entities(owner.id, {}).merge({given})};
    if (!has_one_owner || fact.relations.empty()) {
      ++imported.unowned_relations;
      continue;
    }
    fact.text = sentence_of(fact.relations.front());
    fact.id = format_uuid(hash_uuid(namespace_name(ns) + fact.text));
    fact.scope[owner.kind] = owner.id;
    if (stated.insert(fact.text).second) imported.current.push_back(std::move(fact));
  }
}

}  // namespace

std::optional<std::uint64_t> read_if_version(Fields& fields) {
  if (!fields.has("if_version")) return std::nullopt;
  return static_cast<std::uint64_t>(fields.integer("if_version", 0, 0, INT64_MAX));
}

FactEdit read_edit(Fields& fields, std::string id) {
  FactEdit edit{
      .id = std::move(id), .metadata = read_fact_metadata(fields), .if_version = read_if_version(fields)};
  if (fields.has("text")) check_fact_text(fields, "text", edit.text.emplace(fields.text("text")));
  if (const auto timestamp = read_local_time(fields, "timestamp")) edit.timestamp = timestamp->time;
  if (fields.json().contains("expiration_date")) edit.expiration_date = read_day(fields, "expiration_date");
  if (!edit.text && edit.metadata.is_null() && !edit.timestamp && !edit.expiration_date)
    fields.refuse("", "needs at least one of text, metadata, timestamp and expiration_date");
  return edit;
}

Result<> apply_edit(Fact& fact, const FactEdit& edit) {
  if (edit.if_version) RESPOOL_CHECK(check_version(fact.id, fact.version, *edit.if_version));
  fact.origin = {};
  if (edit.forgets) {
    fact.text.clear();
    return {};
  }
  if (fact.is_immutable)
    return fail(Code::invalid_argument,
                fmt::format("memory {} is immutable; delete it and add another", fact.id));
  if (edit.text && *edit.text != fact.text) {
    // The new words may deny what the old ones stated, and no model is here to tell.
    fact.relations.clear();
    if (fact.conversation.empty()) fact.date.clear();
    fact.text = *edit.text;
  }
  add_metadata(fact, edit.metadata);
  if (to_text(fact.metadata).size() > kMaxFactMetadataBytes)
    return fail(Code::too_large,
                fmt::format("a memory's metadata can be at most {} bytes long", kMaxFactMetadataBytes));
  if (edit.timestamp) fact.given_created_at = iso_time(*edit.timestamp);
  if (edit.expiration_date) fact.expiration_date = *edit.expiration_date;
  fact.given_updated_at.clear();
  return {};
}

Result<ImportedFacts> read_imported(const Json& given) {
  const Json wrapped = given.is_array() ? Json{{"results", given}} : Json();
  Fields fields(given.is_array() ? wrapped : given);
  const char* key = fields.has("memories") ? "memories" : "results";
  if (!fields.has(key))
    fields.refuse("",
                  "must be what Mem0's get_all returns: a list of memories, or an object with \"results\"");
  ImportedFacts imported;
  std::map<std::string, std::string> texts;  // by id
  for (Fields& memory : fields.children(key)) {
    Fact fact = read_memory(memory);
    // Pages that were fetched one after another may overlap.
    const auto [earlier, is_new] = texts.emplace(fact.id, fact.text);
    if (earlier->second != fact.text)
      memory.refuse("id", "is also that of an earlier memory with another text");
    if (is_new)
      (memory.has("replaced_by") ? imported.superseded : imported.current).push_back(std::move(fact));
  }
  RESPOOL_CHECK(fields.status());
  std::ranges::stable_sort(imported.current, {}, &Fact::given_updated_at);
  add_relations(imported, relations_in(fields.any("relations")));
  return imported;
}

}  // namespace respool
