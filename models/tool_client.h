#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "events/error.h"
#include "events/json.h"
#include "models/transport.h"

namespace respool {

enum class ToolKind : std::uint8_t {
  http,    // any endpoint that takes the arguments as a JSON body or, for GET, a query
  tavily,  // web search
};

/// One tool that the settings declare.
struct ToolSettings {
  ToolKind kind = ToolKind::http;
  std::string description;                                                 // shown to the model
  Json parameters = {{"type", "object"}, {"properties", Json::object()}};  // JSON Schema of the arguments
  bool idempotent = false;  // whether a call may be repeated, after a failure or a crash
  std::string url;          // for http, `{name}` in the path takes that argument; for tavily, the base URL
  std::string method = "POST";
  std::string api_key;  // sent as a bearer token unless empty
  std::map<std::string, std::string> headers;
  std::size_t concurrency = 256;              // calls at once; the gateway actor queues the rest
  std::chrono::milliseconds timeout{60'000};  // for a call with all its retries
  int max_attempts = 3;                       // if idempotent; otherwise there is one
  std::chrono::milliseconds first_backoff{500};
};

/// Web search through Tavily's API, with its description and schema filled in.
ToolSettings web_search_tool(std::string api_key);

/// Calls `tool` and returns at once. `done` gets the reply's text, in valid UTF-8, or `tool_failed`,
/// `timed_out` or `cancelled`; no error holds the key, a header's value or a token in the URL. It runs on the
/// transport's thread and must not block. `tool` must outlive the call.
void call_tool(Transport& transport, const ToolSettings& tool, const Json& arguments,
               const std::string& idempotency_key, Cancellation cancellation, Callback<std::string> done,
               const std::string& traceparent = {});

}  // namespace respool
