#pragma once

#include "graph/commands.h"

// Telling a URL that a run has ended. The thread keeps each webhook until it is delivered or given up.
namespace respool {

WebhookQueued queue_webhook(const std::string& url, const JsonText& description, const RunResult& result);

/// The run, with its output as "values".
JsonText webhook_body(const Webhook& webhook);

struct WebhookRetries {
  int max_attempts = 12;
  std::chrono::milliseconds first_backoff{1000};  // tripled each time, up to an hour
};

/// Only a failure with the code `unavailable` is tried again.
WebhookTried conclude_webhook(const Webhook& webhook, const Result<>& outcome, const WebhookRetries& retries,
                              Stamp& stamp);

}  // namespace respool
