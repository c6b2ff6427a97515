#pragma once

#include "actors/engine.h"
#include "events/fields.h"
#include "gateway/access/access.h"
#include "http/server.h"

namespace respool {

/// One request, as a route's handler sees it. A handler translates it into a command and returns; an error
/// that it returns is sent for it.
struct Exchange {
  Engine& engine;
  Access& access;
  Caller caller;  // address everything through it
  http::Request request;
  http::ResponderPtr responder;
  std::vector<std::string> parameters;  // the path segments that stood for "*"
  Json body;                            // null if there was none

  /// The thread that the first parameter names.
  ThreadAddress thread() const { return caller.thread(parameters.at(0)); }
  /// The query as an object, with whole numbers converted, for reading with Fields.
  Json query() const;
  /// Whether the query sets `name` to true or 1.
  bool query_flag(std::string_view name) const;

  /// Answers with the JSON that the command replies with.
  Callback<JsonText> json_reply() const;
  Callback<std::string> bytes_reply(std::string content_type) const;
  Callback<> empty_reply(int status = 204) const;
};

/// The one table from error codes to HTTP statuses.
http::Response response_for(const Error& error);

/// With an Idempotency-Key, a write that is sent again lands once.
Result<StoreCaller> caller_of(const Exchange& exchange);

std::size_t read_limit(Fields& fields, std::size_t fallback = 10);
std::size_t read_offset(Fields& fields);
/// Refuses members that ask for something this server does not do, which must not pass unnoticed.
void refuse_unsupported(Fields& fields, std::initializer_list<std::string_view> keys);

}  // namespace respool
