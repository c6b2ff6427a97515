#include "gateway/exchange.h"

#include <charconv>

namespace respool {
namespace {

int status_of(Code code) {
  switch (code) {
    case Code::invalid_argument:
    case Code::invalid_update:
    case Code::model_not_set: return 422;
    case Code::unauthorized: return 401;
    case Code::forbidden: return 403;
    case Code::not_found: return 404;
    case Code::already_exists:
    case Code::thread_busy:
    case Code::version_conflict:
    case Code::graph_changed: return 409;
    case Code::too_large: return 413;
    case Code::overloaded: return 429;
    case Code::extraction_failed:
    case Code::model_refused:
    case Code::model_failed: return 502;
    case Code::worker_lost:
    case Code::unavailable: return 503;
    case Code::storage_full: return 507;
    default: return 500;
  }
}

Json typed(const std::string& text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? Json(number) : Json(text);
}

}  // namespace

Json Exchange::query() const {
  Json object = Json::object();
  for (const auto& [name, value] : request.query) {
    if (!value.empty()) object[name] = typed(value);
  }
  return object;
}

bool Exchange::query_flag(std::string_view name) const {
  const std::string_view value = http::find(request.query, name);
  return value == "true" || value == "True" || value == "1";
}

Callback<JsonText> Exchange::json_reply() const {
  return [responder = responder](Result<JsonText> text) {
    responder->respond(text ? http::Response{.body = std::move(*text)} : response_for(text.error()));
  };
}

Callback<std::string> Exchange::bytes_reply(std::string content_type) const {
  return [responder = responder, type = std::move(content_type)](Result<std::string> bytes) {
    if (!bytes) return responder->respond(response_for(bytes.error()));
    responder->respond({.body = std::move(*bytes), .headers = {{"content-type", type}}});
  };
}

Callback<> Exchange::empty_reply(int status) const {
  return [responder = responder, status](const Result<>& outcome) {
    responder->respond(outcome ? http::Response{.status = status} : response_for(outcome.error()));
  };
}

http::Response response_for(const Error& error) {
  http::Response response = http::error_response(status_of(error.code), error);
  if (error.code == Code::overloaded || error.code == Code::unavailable)
    response.headers.emplace_back("retry-after", "1");
  return response;
}

Result<StoreCaller> caller_of(const Exchange& exchange) {
  const std::string_view key = http::find(exchange.request.headers, "idempotency-key");
  if (key.empty()) return exchange.caller.store();
  RESPOOL_CHECK(check_name("the Idempotency-Key", key, kMaxIdBytes));
  // The body is part of it, so a key that is used again for another write cannot swallow that write.
  return StoreCaller{
      .space = exchange.caller.space,
      .origin = {.call = {format_uuid(hash_uuid(std::string(key) + '\0' + exchange.request.body))}}};
}

std::size_t read_limit(Fields& fields, std::size_t fallback) {
  return fields.integer("limit", static_cast<std::int64_t>(fallback), 0, kMaxPageSize);
}

std::size_t read_offset(Fields& fields) {
  return fields.integer("offset", 0, 0, std::numeric_limits<std::int32_t>::max());
}

void refuse_unsupported(Fields& fields, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const Json& value = fields.any(key);
    if (!value.empty() && value != 0 && value != false) fields.refuse(key, "is not supported by this server");
  }
}

}  // namespace respool
