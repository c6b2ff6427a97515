#include "cli/access_settings.h"

#include <fstream>
#include <sstream>

#include <boost/algorithm/string/case_conv.hpp>

#include "cli/settings.h"

namespace respool {
namespace {

TokenSettings read_tokens(Fields table, const std::filesystem::path& folder) {
  TokenSettings tokens{.secret = read_secret(table, "secret_env", false),
                       .issuer = table.text("issuer"),
                       .audience = table.text("audience"),
                       .user_claim = table.text("user_claim", "sub"),
                       .tenant = table.text("space")};
  for (const std::string& name : table.texts("public_keys")) {
    const std::ifstream file(folder / name, std::ios::binary);
    if (!file) table.refuse("public_keys", "names a file that cannot be read: " + name);
    tokens.public_keys.push_back((std::ostringstream() << file.rdbuf()).str());
  }
  table.refuse_unknown();
  if (tokens.secret.empty() && tokens.public_keys.empty())
    table.refuse("", "needs secret_env or public_keys");
  return tokens;
}

}  // namespace

std::vector<std::string> read_origins(Fields& table, std::string_view key) {
  std::vector<std::string> origins = table.texts(key);
  for (std::string& origin : origins) {
    boost::to_lower(origin, std::locale::classic());
    if (origin.ends_with('/')) origin.pop_back();
    const std::size_t scheme = origin.find("://");
    if (origin != "*" &&
        (scheme == std::string::npos || origin.find_first_of("/*", scheme + 3) != std::string::npos))
      table.refuse(key, R"(must list origins such as "https://app.example", with no path, or "*")");
  }
  return origins;
}

void read_access(Fields& top, const std::filesystem::path& folder, ServiceOptions& options) {
  AccessOptions& access = options.access;
  access.cors.origins = read_origins(top, "cors_origins");
  if (top.has("tokens")) access.tokens = read_tokens(top.child("tokens"), folder);
  Fields limits = top.child("limits");
  if (limits.has("requests_per_second"))
    access.requests_per_second = limits.number("requests_per_second", 1, 0.001, 1e6);
  if (limits.has("burst")) access.burst = limits.integer("burst", 1, 1, 1'000'000);
  options.engine.requests_per_subject =
      limits.integer("requests_at_once", kMaxRequestsPerSubject, 1, kMaxRequestsInFlight);
  options.engine.requests_in_all = limits.integer(
      "requests_in_all", static_cast<std::int64_t>(options.engine.requests_in_all), 1, kMaxRequestsInFlight);
  options.engine.longest_wait = from_seconds(limits.number("wait_seconds", 3, 0.01, 86'400));
  limits.refuse_unknown();
}

}  // namespace respool
