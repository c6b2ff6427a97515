#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "http/message.h"

// Letting the pages of other sites call the server.
namespace respool::http {

using OriginTest = std::function<bool(std::string_view origin)>;

struct Cors {
  std::vector<std::string> origins;  // such as "https://app.example"; "*" for any
  OriginTest fits_pattern;           // optional; admits more origins
  std::vector<std::string> methods;  // these two are empty for any
  std::vector<std::string> headers;
  std::vector<std::string> exposed;  // besides those that the SDKs read
  bool allows_credentials = false;   // cookies; never for an origin that only "*" admits
  std::int64_t max_age_seconds = 600;

  bool allows(std::string_view origin) const;
  /// Whether it does so by more than "*".
  bool names(std::string_view origin) const;
};

/// Tests whole origins against a regular expression.
Result<OriginTest> origin_pattern(const std::string& expression);

/// What every answer to `request` carries besides its own headers; nothing unless its origin is allowed.
Fields cors_headers(const Request& request, const Cors& cors);

/// The answer to a browser that asks whether it may send a request. It asks with no credentials.
std::optional<Response> preflight_answer(const Request& request, const Cors& cors);

}  // namespace respool::http
