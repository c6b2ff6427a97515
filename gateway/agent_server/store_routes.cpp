#include "gateway/agent_server/namespaces.h"
#include "gateway/routes.h"
#include "memory/item_json.h"
#include "memory/operations.h"

namespace respool {
namespace {

template <class Operation>
Result<> perform(Exchange& exchange, const Json& given) {
  Fields fields(given);
  Operation operation;
  read_operation(fields, operation);
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(caller, caller_of(exchange));
  exchange.engine.store().perform(
      caller, operation, [reply = exchange.json_reply()](const Result<typename Operation::Reply>& answer) {
        reply(answer ? Result<JsonText>(reply_json(*answer)) : fail(answer.error()));
      });
  return {};
}

template <class Operation>
Result<> perform_body(Exchange& exchange) {
  return perform<Operation>(exchange, exchange.body);
}

Result<> get_item(Exchange& exchange) {
  const auto given = [&](std::string_view name) { return http::find(exchange.request.query, name); };
  Json query;
  query["namespace"] = dotted_labels(given("namespace"));
  query["key"] = given("key");
  if (!given("as_of").empty()) query["as_of"] = given("as_of");
  if (!given("refresh_ttl").empty()) query["refresh_ttl"] = exchange.query_flag("refresh_ttl");
  return perform<GetItem>(exchange, query);
}

/// The Agent Server's writes answer with no body, so the new version is in the ETag.
Result<> write_item(Exchange& exchange, const Fields& fields, const PutItem& put) {
  RESPOOL_CHECK(fields.status());
  if (!http::find(exchange.request.headers, "if-match").empty()) {
    return fail(Code::invalid_argument, R"(If-Match is not supported; send "if_version" in the body)");
  }
  RESPOOL_TRY(caller, caller_of(exchange));
  exchange.engine.store().perform(
      caller, put, [responder = exchange.responder](const Result<Written>& written) {
        if (!written) return responder->respond(response_for(written.error()));
        responder->respond(
            {.status = 204, .headers = {{"etag", '"' + std::to_string(written->version) + '"'}}});
      });
  return {};
}

Result<> put_item(Exchange& exchange) {
  Fields fields(exchange.body);
  PutItem put;
  read_operation(fields, put);
  // GET joins labels with dots, so it could never read such an item back.
  for (const std::string& label : put.at.ns) {
    if (label.find('.') != std::string::npos)
      fields.refuse("namespace", "cannot have a label that holds a dot; /respool/store/batch takes one");
  }
  return write_item(exchange, fields, put);
}

Result<> delete_item(Exchange& exchange) {
  Fields fields(exchange.body);
  return write_item(exchange, fields, read_deletion(fields));
}

Result<> batch(Exchange& exchange) {
  Fields fields(exchange.body);
  std::vector<StoreOperation> operations;
  if (!fields.has("operations")) fields.refuse("operations", "is required");
  for (Fields& operation : fields.children("operations")) operations.push_back(read_batched(operation));
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(caller, caller_of(exchange));
  exchange.engine.store().batch(caller, std::move(operations), exchange.json_reply());
  return {};
}

}  // namespace

Routes store_routes() {
  return {
      {"PUT", "/store/items", put_item},
      {"GET", "/store/items", get_item},
      {"DELETE", "/store/items", delete_item},
      {"POST", "/store/items/search", perform_body<SearchItems>, Needs::reader},
      {"POST", "/store/namespaces", perform_body<ListNamespaces>, Needs::reader},
      {"POST", "/respool/store/batch", batch},
      {"POST", "/respool/store/history", perform_body<ItemHistory>, Needs::reader},
      {"POST", "/respool/store/timeline", perform_body<NamespaceHistory>, Needs::reader},
      {"POST", "/respool/store/diff", perform_body<DiffItems>, Needs::reader},
      {"POST", "/respool/store/undo", perform_body<UndoChange>},
      {"POST", "/respool/store/changes", perform_body<FollowChanges>, Needs::reader},
  };
}

}  // namespace respool
