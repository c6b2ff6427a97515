#include "models/webhook_client.h"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "models/failure_text.h"
#include "models/retry.h"

namespace respool {
namespace {

/// The library that sends the request is also the one that reads the URL here, so the two cannot disagree.
Result<std::string> comparable_origin(const std::string& url) {
  RESPOOL_TRY(origin, origin_of(url));
  boost::to_lower(origin, std::locale::classic());
  const std::string_view usual_port = origin.starts_with("https") ? ":443" : ":80";
  if (origin.ends_with(usual_port)) origin.resize(origin.size() - usual_port.size());
  return std::move(origin);
}

Result<> webhook_outcome(const Result<ServiceReply>& reply, const std::vector<std::string>& secrets) {
  if (reply && reply->ok()) return {};
  if (!reply) return fail(Code::unavailable, safe_to_show(reply.error().message, secrets));
  return fail(is_transient(reply->status) ? Code::unavailable : Code::tool_failed,
              fmt::format("the receiver answered with status {}", reply->status));
}

}  // namespace

Result<std::string> webhook_host(const std::string& entry) {
  const std::string url = entry.find("://") == std::string::npos ? "https://" + entry : entry;
  const std::size_t more = url.find_first_of("/?#@*", url.find("://") + 3);
  if (more != std::string::npos && url.substr(more) != "/")
    return fail(Code::invalid_argument, "expected one whole host name, with no path, user or wildcard");
  return comparable_origin(url);
}

Result<> check_webhook(const WebhookSettings& settings, const std::string& url) {
  if (url.size() > kMaxWebhookUrlBytes)
    return fail(Code::too_large, fmt::format("a webhook's URL is limited to {} bytes", kMaxWebhookUrlBytes));
  const auto origin = comparable_origin(url);
  if (!origin) return fail(Code::invalid_argument, "\"webhook\": " + origin.error().message);
  if (std::ranges::find(settings.hosts, *origin) != settings.hosts.end()) return {};
  return fail(
      Code::invalid_argument,
      fmt::format("webhooks may not go to {}; list it in `hosts` under [webhooks] in respool.toml", *origin));
}

void post_webhook(Transport& transport, const WebhookSettings& settings, const std::string& url,
                  std::string body, const std::string& idempotency_key, Cancellation cancellation,
                  Callback<> done) {
  // The settings may have changed since the run was accepted.
  if (const auto allowed = check_webhook(settings, url); !allowed)
    return transport.post([done = std::move(done), allowed] { done(allowed); });
  ServiceRequest request{.url = url,
                         .headers = service_headers(settings.api_key, settings.headers),
                         .body = std::move(body),
                         .deadline = std::chrono::steady_clock::now() + settings.timeout,
                         .idle_timeout = settings.timeout};
  request.headers["idempotency-key"] = idempotency_key;
  transport.send(std::move(request), std::move(cancellation),
                 [done = std::move(done), secrets = secrets_of(url, settings.api_key, settings.headers)](
                     const Result<ServiceReply>& reply) { done(webhook_outcome(reply, secrets)); });
}

}  // namespace respool
