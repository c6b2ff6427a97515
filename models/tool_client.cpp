#include "models/tool_client.h"

#include <algorithm>
#include <cctype>

#include "models/failure_text.h"
#include "models/tool_url.h"
#include "models/web_search.h"

namespace respool {
namespace {

Result<ServiceRequest> search_request(const ToolSettings& tool, const Json& arguments) {
  RESPOOL_TRY(body, web_search_body(arguments));
  return ServiceRequest{.url = endpoint_url(tool.url, "/search"), .body = std::move(body)};
}

Result<ServiceRequest> http_request(const ToolSettings& tool, Json arguments) {
  if (arguments.is_null()) arguments = Json::object();
  if (!arguments.is_object()) return fail(Code::invalid_argument, "the arguments must be a JSON object");
  RESPOOL_TRY(url, fill_path(tool.url, arguments));
  if (tool.method != "GET")
    return ServiceRequest{.method = tool.method, .url = url, .body = to_text(arguments)};
  RESPOOL_TRY(with_query, add_query(url, arguments));
  return ServiceRequest{.method = tool.method, .url = with_query};
}

/// A key may hold a thread's id, which is any text.
std::string key_for_header(const std::string& key) {
  const auto is_plain = [](unsigned char c) { return std::isgraph(c) != 0 && c != '%'; };
  return std::ranges::all_of(key, is_plain) ? key : percent_encoded(key);
}

Result<ServiceRequest> request_for(const ToolSettings& tool, const Json& arguments, const std::string& key) {
  RESPOOL_TRY(request, tool.kind == ToolKind::tavily ? search_request(tool, arguments)
                                                     : http_request(tool, arguments));
  request.headers = service_headers(tool.api_key, tool.headers);
  if (request.method == "GET") request.headers.erase("content-type");
  request.headers["idempotency-key"] = key_for_header(key);
  request.deadline = std::chrono::steady_clock::now() + tool.timeout;
  request.idle_timeout = tool.timeout;
  request.repeatable = tool.idempotent;
  request.max_attempts = tool.max_attempts;
  request.first_backoff = tool.first_backoff;
  return std::move(request);
}

Result<std::string> text_of_reply(const ToolSettings& tool, Result<ServiceReply> reply) {
  if (!reply) return fail(reply.error());
  if (!reply->ok()) return fail(Code::tool_failed, error_text(*reply));
  return tool.kind == ToolKind::tavily ? web_search_results(reply->body) : valid_utf8(std::move(reply->body));
}

Error tool_error(const ToolSettings& tool, const Error& error) {
  const bool keeps_code = error.code == Code::timed_out || error.code == Code::cancelled;
  return {keeps_code ? error.code : Code::tool_failed,
          safe_to_show(error.message, secrets_of(tool.url, tool.api_key, tool.headers))};
}

}  // namespace

void call_tool(Transport& transport, const ToolSettings& tool, const Json& arguments,
               const std::string& idempotency_key, Cancellation cancellation, Callback<std::string> done,
               const std::string& traceparent) {
  auto on_reply = [&tool, done = std::move(done)](Result<ServiceReply> reply) {
    log_failure("tool", tool.url, reply);
    auto text = text_of_reply(tool, std::move(reply));
    done(text ? std::move(text) : fail(tool_error(tool, text.error())));
  };
  auto request = request_for(tool, arguments, idempotency_key);
  if (!request) return transport.post([on_reply, error = request.error()] { on_reply(fail(error)); });
  if (!traceparent.empty()) request->headers["traceparent"] = traceparent;
  transport.send(std::move(*request), std::move(cancellation), std::move(on_reply));
}

}  // namespace respool
