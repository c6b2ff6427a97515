#include "graph/webhooks.h"

#include <algorithm>
#include <cmath>

#include "graph/views.h"

namespace respool {

WebhookQueued queue_webhook(const std::string& url, const JsonText& description, const RunResult& result) {
  return {{result.id, url, Blob(description), result.values, result.interrupts}};
}

JsonText webhook_body(const Webhook& webhook) {
  const std::string_view run = webhook.description.bytes();
  JsonWriter out;
  out.raw(run.substr(0, run.size() - 1));  // left open
  write_output(out.key("values"), webhook.values, webhook.interrupts);
  return out.end_object().take();
}

WebhookTried conclude_webhook(const Webhook& webhook, const Result<>& outcome, const WebhookRetries& retries,
                              Stamp& stamp) {
  if (outcome) return {webhook.run};
  const bool is_last = static_cast<int>(webhook.failures) + 1 >= retries.max_attempts;
  if (is_last || outcome.error().code != Code::unavailable) return {webhook.run, outcome.error()};
  const double first = std::chrono::duration<double>(retries.first_backoff).count();
  const double seconds = std::min(3600.0, first * std::pow(3, webhook.failures));
  // Those that failed together should not come back together.
  return {webhook.run, outcome.error(), stamp.now() + from_seconds(seconds * (1 + (stamp.fraction() / 4)))};
}

}  // namespace respool
