#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "models/transport.h"

namespace respool {

struct WebhookSettings {
  std::vector<std::string> hosts;  // as `webhook_host` gives them; with none, every webhook is refused
  std::string api_key;             // sent as a bearer token unless empty
  std::map<std::string, std::string> headers;
  std::size_t concurrency = 64;
  std::chrono::milliseconds timeout{30'000};  // of one attempt
  int max_attempts = 12;
  std::chrono::milliseconds first_backoff{1000};
};

/// An entry of the list of hosts in the form that is compared. "host" or "host:port" stands for HTTPS;
/// plain HTTP must be spelled out, as "http://host:port".
Result<std::string> webhook_host(const std::string& entry);

/// Refuses a URL whose scheme, host and port are not listed.
Result<> check_webhook(const WebhookSettings& settings, const std::string& url);

/// Makes one attempt and returns at once. `done` gets `unavailable` if another attempt may fare better. It
/// runs on the transport's thread and must not block. No error holds the URL's path or query.
void post_webhook(Transport& transport, const WebhookSettings& settings, const std::string& url,
                  std::string body, const std::string& idempotency_key, Cancellation cancellation,
                  Callback<> done);

}  // namespace respool
