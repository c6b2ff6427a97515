#include "gateway/access/access.h"

#include <algorithm>
#include <cmath>
#include <span>

#include <boost/algorithm/string/predicate.hpp>
#include <fnmatch.h>

#include "gateway/access/digest.h"
#include "http/cors.h"
#include "http/server.h"

namespace respool {
namespace {

/// The host of "host:port" or "[::1]:port".
std::string_view host_of(std::string_view authority) {
  if (authority.starts_with('[')) return authority.substr(1, authority.find(']') - 1);
  return authority.substr(0, authority.find(':'));
}

bool is_local_origin(std::string_view origin) {
  const auto scheme = origin.find("://");
  return scheme != std::string_view::npos && http::is_loopback(host_of(origin.substr(scheme + 3)));
}

std::string_view credential_of(std::string_view authorization) {
  for (const std::string_view scheme : {"Bearer ", "Token "}) {
    if (boost::istarts_with(authorization, scheme, std::locale::classic()))
      return authorization.substr(scheme.size());
  }
  return {};
}

bool looks_like_token(std::string_view credential) { return std::ranges::count(credential, '.') == 2; }

/// A key may look into a user's space, and an admin's into any tenant's.
Result<Caller> acting_as_asked(Caller holder, const http::Request& request) {
  const std::string_view tenant = http::find(request.headers, "x-respool-space");
  const std::string_view user = http::find(request.headers, "x-respool-user");
  if (tenant.empty() && user.empty()) return holder;
  if (!tenant.empty() && tenant != holder.tenant) RESPOOL_CHECK(holder.check(Needs::admin));
  if (!user.empty() && user != holder.user) RESPOOL_CHECK(holder.check(Needs::key));
  RESPOOL_CHECK(check_tenant(tenant));
  if (!user.empty()) RESPOOL_CHECK(check_name("x-respool-user", user, kMaxIdBytes));
  return Caller::of(holder.role, tenant.empty() ? holder.tenant : std::string(tenant),
                    user.empty() ? holder.user : std::string(user));
}

/// Where the doors' requests name an end user.
std::string user_named_in(const Json& body) {
  for (const Json* place :
       {&member(member(body, "config"), "configurable"), &body, &member(body, "filters")}) {
    if (std::string user = user_of(*place); !user.empty()) return user;
  }
  return "";
}

bool fits_any(const std::string& name, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  });
}

RateLimit rate_limit_of(const AccessOptions& options) {
  const double rate = options.requests_per_second.value_or(kUserRequestsPerSecond);
  return {rate, options.burst.value_or(static_cast<std::size_t>(std::ceil(2 * rate)))};
}

}  // namespace

Result<std::unique_ptr<Access>> Access::open(std::string_view admin_key, AccessOptions options,
                                             Store& store) {
  auto access = std::make_unique<Access>(admin_key, options, store);
  RESPOOL_CHECK(access->keys_.load());
  const bool serves_any_page = std::ranges::count(options.cors.origins, "*") > 0;
  const char* const reason = options.tokens                 ? "the settings accept tokens"
                             : !access->keys_.all().empty() ? "this folder has API keys"
                             : serves_any_page              ? "CORS allows every site"
                                                            : nullptr;
  if (reason && admin_key.empty()) {
    return fail(Code::invalid_argument,
                std::string(reason) + ", but with no admin key every request is served; set RESPOOL_API_KEY");
  }
  if (options.tokens) {
    RESPOOL_CHECK(check_tenant(options.tokens->tenant));
    RESPOOL_TRY(tokens, Tokens::open(std::move(*options.tokens)));
    access->tokens_ = std::move(tokens);
  }
  return access;
}

Access::Access(std::string_view admin_key, AccessOptions options, Store& store)
    : admin_digest_(admin_key.empty() ? "" : digest_of(admin_key)),
      options_(std::move(options)),
      keys_(store),
      rate_(rate_limit_of(options_)) {}

Result<Caller> Access::identify(const http::Request& request) {
  RESPOOL_TRY(holder, holder_of(request));
  return acting_as_asked(std::move(holder), request);
}

Result<Caller> Access::holder_of(const http::Request& request) {
  if (!is_locked()) return check_is_local(request).map([] { return Caller(); });
  // The SDKs fill in x-api-key from the environment, so a wrong one does not spoil a right Authorization.
  // A bad token is never passed over for a key, or a user's request would be served as the backend's.
  const std::array given{credential_of(http::find(request.headers, "authorization")),
                         http::find(request.headers, "x-api-key")};
  // Likewise with a project's handlers, to which any Authorization but a key is a user's.
  const bool names_user = has_handlers() && !http::find(request.headers, "authorization").empty();
  for (const std::string_view credential : std::span(given).first(names_user ? 1 : 2)) {
    if (credential.empty()) continue;
    const std::string digest = digest_of(credential);
    if (digest == admin_digest_) return Caller();
    if (const auto key = keys_.with_digest(digest)) return Caller::of(key->role, key->tenant, "");
    if (!tokens_ || !looks_like_token(credential)) continue;
    RESPOOL_TRY(user, tokens_->user_of(digest, credential, system_time()));
    return Caller::of(Role::user, tokens_->tenant(), std::move(user));
  }
  return fail(Code::unauthorized,
              "send a valid key as x-api-key, or a key or a token as Authorization: Bearer");
}

Result<> Access::check_is_local(const http::Request& request) const {
  const std::string_view host = http::find(request.headers, "host");
  const std::string_view origin = http::find(request.headers, "origin");
  if (!host.empty() && !http::is_loopback(host_of(host))) {
    return fail(Code::forbidden,
                "the Host header does not name this machine; to serve other names, set RESPOOL_API_KEY");
  }
  if (!origin.empty() && !is_local_origin(origin) && !options_.cors.allows(origin)) {
    return fail(Code::forbidden, "the Origin header names another site, which cors_origins does not list");
  }
  return {};
}

http::Fields Access::headers_for_run(const http::Request& request) const {
  static const std::vector<std::string> own = {"x-api-key", "x-service-key", "x-tenant-id", "x-respool-*",
                                               "langgraph_*"};
  const HeaderChoice& choice = options_.run_headers;
  http::Fields chosen;
  std::ranges::copy_if(request.headers, std::back_inserter(chosen), [&](const auto& header) {
    return fits_any(header.first, choice.includes) && !fits_any(header.first, choice.excludes) &&
           !fits_any(header.first, own);
  });
  return chosen;
}

/// CORS keeps such a page from reading an answer, but not from posting a form or opening a WebSocket.
Result<> Access::check_cookies(const http::Request& request) const {
  const auto header = [&](std::string_view name) { return http::find(request.headers, name); };
  const std::string_view origin = header("origin");
  const bool is_own =
      header("sec-fetch-site") == "same-origin" || origin.ends_with("://" + std::string(header("host")));
  if (header("cookie").empty() || origin.empty() || is_own || options_.cors.names(origin)) return {};
  return fail(Code::forbidden, "a page of another site sent cookies, and http.cors does not name its origin");
}

Duration Access::pace(const Caller& caller, const Json& body) {
  if (caller.role != Role::user && !options_.requests_per_second) return Duration(0);
  const std::string known =
      caller.clearance ? std::string(text_member(caller.clearance->user, "identity")) : caller.user;
  const std::string subject = known.empty() ? user_named_in(body) : known;
  if (subject.empty()) return Duration(0);
  return rate_.take(caller.space + '\n' + subject.substr(0, kMaxIdBytes), std::chrono::steady_clock::now());
}

}  // namespace respool
