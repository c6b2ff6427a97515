#pragma once

#include "gateway/exchange.h"

// Replies in the shapes that Mem0's clients expect. They parse every success as JSON, and take an error's
// message from "detail".
namespace respool::mem0 {

/// `more` holds further members of the body.
http::Response refusal(const Error& error, Json more = Json::object());

/// For a route's table: answers what `handle` refuses in Mem0's way.
template <Result<> (*handle)(Exchange&)>
Result<> refusing(Exchange& exchange) {
  if (const auto served = handle(exchange); !served) exchange.responder->respond(refusal(served.error()));
  return {};
}

/// Answers with what `shape` makes of a success.
template <class T, class Shape>
Callback<T> replying(const Exchange& exchange, Shape shape) {
  return [responder = exchange.responder, shape = std::move(shape)](const Result<T>& outcome) {
    const Result<Json> body = outcome.map(shape);
    responder->respond(body ? http::Response{.body = to_text(*body)} : refusal(body.error()));
  };
}

/// With `fields`, it has only those, its id and its score.
Json memory_reply(const Item& item, const std::vector<std::string>& fields = {});
/// Of these facts, each once.
Json relations_reply(const std::vector<Item>& items);
Json history_reply(const std::vector<FactChange>& changes);

/// {"event_id", "status", "message", "results"}, and "relations" and "warnings" if there are any.
Json addition_reply(const Job& job);
Json event_reply(const Job& job);

/// One page of a listing, as the query asks for it.
class Paging {
 public:
  /// What a request that asks for no page is given.
  enum class Unasked : std::uint8_t { first_page, everything };

  /// From the query, or else from the body.
  static Result<Paging> of(const Exchange& exchange, Unasked unasked = Unasked::first_page);

  std::size_t offset() const { return (number_ - 1) * size_; }
  std::size_t size() const { return size_; }
  bool is_asked_for() const { return is_asked_for_; }
  /// {"count", "next", "previous", "results"}
  Json page(std::size_t count, Json results) const;

 private:
  std::size_t number_ = 1;
  std::size_t size_ = 0;
  bool is_asked_for_ = false;
  std::string link_;  // to which the page's number is added
};

}  // namespace respool::mem0
