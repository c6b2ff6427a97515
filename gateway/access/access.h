#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "gateway/access/keys.h"
#include "gateway/access/rate_limit.h"
#include "gateway/access/tokens.h"
#include "http/cors.h"

namespace respool {

/// The headers of a request that its run's graph may see, as patterns with "*".
struct HeaderChoice {
  std::vector<std::string> includes;
  std::vector<std::string> excludes;
};

/// Where each graph's built UI components are. Anyone may load them.
using UiFolders = std::map<std::string, std::filesystem::path>;

struct AccessOptions {
  std::optional<TokenSettings> tokens;
  bool has_handlers = false;  // a hosted project's, which judge whoever has no key (gateway/handlers/gate.h)
  http::Cors cors;
  HeaderChoice run_headers;
  UiFolders ui_folders;
  /// For each subject. With none, only the users of tokens are limited, to kUserRequestsPerSecond.
  std::optional<double> requests_per_second;
  std::optional<std::size_t> burst;  // by default two seconds' worth
};

/// Says who a request is from. With an admin key, it must carry that, a stored key or a token. Without one
/// the server is on loopback, and the danger is a web page in the user's browser: such a request names a
/// foreign Origin, or, after DNS rebinding, a foreign Host. Any thread may call it.
class Access {
 public:
  /// Fails if there are stored keys or tokens but no admin key, which would leave the server open.
  static Result<std::unique_ptr<Access>> open(std::string_view admin_key, AccessOptions options,
                                              Store& store);

  Access(std::string_view admin_key, AccessOptions options, Store& store);

  Result<Caller> identify(const http::Request& request);
  /// Counts a request against the end user whom it is from or about. Returns how long they must wait, or
  /// zero.
  Duration pace(const Caller& caller, const Json& body);

  /// Those of the request's headers that its run may see. The server's own are never among them.
  http::Fields headers_for_run(const http::Request& request) const;
  /// Refuses a request that another site's page has made with the browser's cookies.
  Result<> check_cookies(const http::Request& request) const;

  bool is_locked() const { return !admin_digest_.empty(); }
  bool has_handlers() const { return options_.has_handlers; }
  const UiFolders& ui_folders() const { return options_.ui_folders; }
  Keys& keys() { return keys_; }

 private:
  Result<Caller> holder_of(const http::Request& request);
  Result<> check_is_local(const http::Request& request) const;

  std::string admin_digest_;
  AccessOptions options_;
  Keys keys_;
  std::unique_ptr<Tokens> tokens_;
  RateLimit rate_;
};

}  // namespace respool
