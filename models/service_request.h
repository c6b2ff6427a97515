#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "events/error.h"
#include "events/limits.h"

namespace respool {

/// Takes the body of a successful reply as it arrives. An error from it fails the attempt.
class ReplyReader {
 public:
  virtual ~ReplyReader() = default;

  /// Forgets what earlier attempts brought.
  virtual void restart() = 0;
  virtual Result<> read(std::string_view bytes) = 0;
  virtual Result<> finish() = 0;

  /// Whether someone has seen part of this reply, so that another attempt would repeat it.
  virtual bool has_passed_on() const = 0;
  /// Whether the body has marked its own end, so that the connection's fate no longer matters.
  virtual bool has_everything() const = 0;
};

/// Values by name. Names are in lower case.
using ServiceHeaders = std::map<std::string, std::string>;

struct ServiceRequest {
  std::string method = "POST";
  std::string url;
  ServiceHeaders headers;
  std::string body;                                // not sent with GET
  std::chrono::steady_clock::time_point deadline;  // for all attempts together
  std::chrono::milliseconds idle_timeout{300'000};
  /// If false, the request is sent at most once, whatever `max_attempts` says.
  bool repeatable = true;
  int max_attempts = 1;
  std::chrono::milliseconds first_backoff{500};
  std::size_t max_reply_bytes = kMaxServiceReplyBytes;
  std::shared_ptr<ReplyReader> reader;  // if null, the body is collected in the reply
};

struct ServiceReply {
  int status = 0;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
};

/// A JSON content type, then `api_key` as a bearer token unless it is empty, then `extra`, which wins.
ServiceHeaders service_headers(const std::string& api_key, const std::map<std::string, std::string>& extra);

/// Refuses what could break out of its header. The error does not quote the value.
Result<> check_header(std::string_view name, std::string_view value);

/// The scheme, host and port of an http or https URL, which are safe to show. Any other URL is an error.
Result<std::string> origin_of(const std::string& url);

/// `path` under `base_url`, which may end in a slash or carry a query.
std::string endpoint_url(std::string_view base_url, std::string_view path);

}  // namespace respool
