#include "gateway/access.h"

#include <boost/algorithm/string/predicate.hpp>
#include <sodium.h>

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

Result<> check_is_local(const http::Request& request) {
  const std::string_view host = http::find(request.headers, "host");
  const std::string_view origin = http::find(request.headers, "origin");
  if (!host.empty() && !http::is_loopback(host_of(host))) {
    return fail(Code::forbidden,
                "the Host header does not name this machine; to serve other names, set RESPOOL_API_KEY");
  }
  if (!origin.empty() && !is_local_origin(origin)) {
    return fail(Code::forbidden,
                "the Origin header names another site, whose pages may not use a server that has no key");
  }
  return {};
}

std::string_view credential_of(std::string_view authorization) {
  for (const std::string_view scheme : {"Bearer ", "Token "}) {
    if (boost::istarts_with(authorization, scheme, std::locale::classic()))
      return authorization.substr(scheme.size());
  }
  return {};
}

}  // namespace

Access::Access(std::string_view api_key) {
  if (!api_key.empty()) key_ = digest_of(api_key);
}

Result<> Access::check(const http::Request& request) const {
  if (!key_) return check_is_local(request);
  if (request.method == "GET" && request.path.size() == 1 && request.path[0] == "ok") return {};
  // The SDKs fill in x-api-key from the environment, so a wrong one does not spoil a right Authorization.
  if (is_key(http::find(request.headers, "x-api-key"))) return {};
  if (is_key(credential_of(http::find(request.headers, "authorization")))) return {};
  return fail(Code::unauthorized, "send the server's key as x-api-key, or as Authorization: Bearer");
}

Access::Digest Access::digest_of(std::string_view key) {
  Digest digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(key.data()), key.size());
  return digest;
}

/// Digests are compared, so that the time taken says nothing of the key, not even its length.
bool Access::is_key(std::string_view given) const {
  return !given.empty() && sodium_memcmp(digest_of(given).data(), key_->data(), key_->size()) == 0;
}

}  // namespace respool
