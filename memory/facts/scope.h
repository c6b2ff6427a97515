#pragma once

#include <array>
#include <string>

#include "events/fields.h"
#include "events/store_calls.h"

// Whom a fact is about. The first of its ids owns it, and names the namespace that it is kept in.
namespace respool {

/// In the order in which they own a fact.
enum class ScopeKind : std::uint8_t { user, agent, app, run };
BOOST_DESCRIBE_ENUM(ScopeKind, user, agent, app, run)
inline constexpr std::array kScopeKinds = {ScopeKind::user, ScopeKind::agent, ScopeKind::app, ScopeKind::run};

/// The first label of every namespace of facts.
inline constexpr const char* kFactsLabel = "_facts";

/// Such as "user_id".
std::string id_field(ScopeKind kind);
std::optional<ScopeKind> kind_of_field(std::string_view field);

/// One user, agent, app or run.
struct ScopeId {
  ScopeKind kind = ScopeKind::user;
  std::string id;

  Labels ns() const { return {kFactsLabel, std::string(name_of(kind)), id}; }
  /// Finds the facts that have this id and another owner.
  std::string tag() const { return std::string(name_of(kind)) + ':' + id; }
};

class Scope {
 public:
  /// Empty for an id that it lacks.
  std::string& operator[](ScopeKind kind) { return ids_.at(static_cast<std::size_t>(kind)); }
  const std::string& operator[](ScopeKind kind) const { return ids_.at(static_cast<std::size_t>(kind)); }
  bool operator==(const Scope&) const = default;

  /// The ids that it has, the owner's first.
  std::vector<ScopeId> ids() const;
  /// Its id is empty if the scope is.
  ScopeId owner() const;
  /// An object of its ids, which is also a filter for the facts that have them all.
  Json json() const;

 private:
  std::array<std::string, kScopeKinds.size()> ids_;
};

/// An id as a client writes it: any text but "" and "*", or a whole number.
Result<std::string> scope_id_of(const Json& given);

/// Reads user_id, agent_id, app_id and run_id, of which there must be one.
Scope read_scope(Fields& fields);

}  // namespace respool
