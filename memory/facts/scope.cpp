#include "memory/facts/scope.h"

#include <fmt/format.h>

#include "events/limits.h"

namespace respool {

std::string id_field(ScopeKind kind) { return std::string(name_of(kind)) + "_id"; }

std::optional<ScopeKind> kind_of_field(std::string_view field) {
  for (const ScopeKind kind : kScopeKinds) {
    if (id_field(kind) == field) return kind;
  }
  return std::nullopt;
}

std::vector<ScopeId> Scope::ids() const {
  std::vector<ScopeId> given;
  for (const ScopeKind kind : kScopeKinds) {
    if (!(*this)[kind].empty()) given.push_back({kind, (*this)[kind]});
  }
  return given;
}

ScopeId Scope::owner() const {
  std::vector<ScopeId> given = ids();
  return given.empty() ? ScopeId() : std::move(given.front());
}

Json Scope::json() const {
  Json object = Json::object();
  for (const auto& [kind, id] : ids()) object[id_field(kind)] = id;
  return object;
}

Result<std::string> scope_id_of(const Json& given) {
  if (given.is_number_integer()) return to_text(given);
  if (!given.is_string())
    return fail(Code::invalid_argument, fmt::format("must be a string, not {}", given.type_name()));
  const auto& id = given.get_ref<const std::string&>();
  if (id.empty()) return fail(Code::invalid_argument, "cannot be empty");
  if (id == "*") return fail(Code::invalid_argument, R"(cannot be "*", which in a filter stands for any id)");
  if (id.size() > kMaxIdBytes)
    return fail(Code::invalid_argument, fmt::format("can be at most {} bytes long", kMaxIdBytes));
  if (id.find('\0') != std::string::npos || !is_utf8(id))
    return fail(Code::invalid_argument, "must be UTF-8 with no NUL");
  return id;
}

Scope read_scope(Fields& fields) {
  Scope scope;
  for (const ScopeKind kind : kScopeKinds) {
    const std::string field = id_field(kind);
    if (!fields.has(field)) continue;
    const auto id = scope_id_of(fields.any(field));
    if (!id) fields.refuse(field, id.error().message);
    scope[kind] = id.value_or("");
  }
  if (scope.ids().empty()) fields.refuse("", "needs at least one of user_id, agent_id, app_id and run_id");
  return scope;
}

}  // namespace respool
