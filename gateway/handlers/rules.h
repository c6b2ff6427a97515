#pragma once

#include "gateway/handlers/inquiry.h"

namespace respool {

/// How a route stands to a project's auth handlers.
struct AccessRule {
  std::string_view method;
  std::string_view path;  // as in the route table
  Result<> (*ask)(Inquiry&);
  /// Optional. Finds what the questions need and the request does not say, for `Inquiry::stored`.
  void (*look_up)(const Exchange&, const Callback<Json>&) = nullptr;
};

inline constexpr std::string_view kCommandsPath = "/threads/*/commands";

/// Null for a route that handlers know nothing of, which a project's users therefore cannot call.
const AccessRule* rule_of(std::string_view method, std::string_view path);

}  // namespace respool
