#include "gateway/access/caller.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "events/limits.h"
#include "gateway/access/digest.h"

namespace respool {
namespace {

constexpr std::size_t kUserSpaceDigits = 32;

}  // namespace

/// The hash is cryptographic because users may choose their names.
Caller Caller::of(Role role, std::string tenant, std::string user) {
  std::string space =
      user.empty() ? tenant : kUserSpaceMark + digest_of(tenant + '\0' + user).substr(0, kUserSpaceDigits);
  return {role, std::move(tenant), std::move(user), std::move(space)};
}

Result<> Caller::check(Needs needs) const {
  if (needs == Needs::admin && role != Role::admin) return fail(Code::forbidden, "this needs an admin key");
  if ((needs == Needs::key || needs == Needs::writer_key) && role == Role::user)
    return fail(Code::forbidden, "this needs an API key, not a user's token");
  if ((needs == Needs::writer || needs == Needs::writer_key) && role == Role::read_only)
    return fail(Code::forbidden, "this key is read-only");
  return {};
}

Result<> check_tenant(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (name.size() <= kMaxTenantBytes && std::ranges::all_of(name, is_plain)) return {};
  return fail(Code::invalid_argument,
              fmt::format("a space's name is up to {} letters, digits, '_', '-' and '.'", kMaxTenantBytes));
}

}  // namespace respool
