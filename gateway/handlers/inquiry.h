#pragma once

#include <functional>
#include <vector>

#include "gateway/exchange.h"

namespace respool {

/// What a handler made of a question that it granted.
struct Ruling {
  Json value;               // with the handler's changes
  Json filter;              // null for none
  bool is_general = false;  // the handler is the one for all resources
};

/// One call of an `@auth.on` handler.
struct HandlerQuestion {
  std::string resource;
  std::string action;
  Json value;
  bool is_required = true;  // if not, a refusal only leaves `on_refused` called
  bool narrows = true;      // its filter applies to what the request reaches
  bool follows = false;     // it is about the metadata and the run that the previous one's handler left
  std::function<Result<>(const Ruling&, const Json& user)> on_granted;
  std::function<void()> on_refused;
};

/// All that the handlers are asked about one request, in one call. The questions' callbacks change the
/// exchange's body, so the route carries out what the handlers have agreed to.
struct Inquiry {
  Exchange exchange;
  Json stored;  // what the rule looked up, if anything
  std::vector<HandlerQuestion> questions;

  HandlerQuestion& ask(std::string resource, std::string action, Json value = Json::object());
  /// The value is `fixed`, and the members of `body` that `defaults` names. What the handler changes in those
  /// is changed in `body`.
  HandlerQuestion& ask_about(Json& body, std::string resource, std::string action, const Json& defaults,
                             const Json& fixed = Json::object());
  /// Keeps a request that is answered with a thread's contents to the threads that its user may read.
  void keep_to_readable(const Json& thread_id);
};

/// Copies the members `keys` of what a handler has left to `body`, where they differ from what it was sent.
void take_changes(Json& body, const Names& keys, const Json& sent, const Json& left);

}  // namespace respool
