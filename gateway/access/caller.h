#pragma once

#include <string>

#include "actors/engine.h"

namespace respool {

/// The first three are keys'. A token's is `user`.
enum class Role : std::uint8_t { admin, service, read_only, user };
BOOST_DESCRIBE_ENUM(Role, admin, service, read_only, user)

/// Who may call a route.
enum class Needs : std::uint8_t {
  by_method,  // `reader` for GET, and otherwise `writer`
  nothing,
  reader,      // any credential
  writer,      // any but a read-only key
  key,         // no token: it shows prompts, or the server as a whole
  writer_key,  // a service or admin key: it changes what users share
  admin,
};
BOOST_DESCRIBE_ENUM(Needs, by_method, nothing, reader, writer, key, writer_key, admin)

/// Who a request is from. Whatever it touches is addressed within `space`, and that is the whole of the check
/// of ownership: another's thread is not hidden, but simply is not there. A `clearance` narrows that further.
struct Caller {
  Role role = Role::admin;
  std::string tenant;      // the space of the key, or of the tokens' issuer
  std::string user;        // of a token, or whom a key acts as; else empty
  std::string space;       // the tenant's, or the user's own
  ClearancePtr clearance;  // of a hosted project's user, who shares the space with the others

  static Caller of(Role role, std::string tenant, std::string user);

  ThreadAddress thread(std::string id) const { return {{std::move(id)}, space, user, clearance}; }
  StoreCaller store() const { return {space}; }

  /// Fails with `forbidden`.
  Result<> check(Needs needs) const;
};

/// Refuses a name that people may not give a space. The empty name is the default space's.
Result<> check_tenant(std::string_view name);

}  // namespace respool
