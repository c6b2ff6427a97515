#include "gateway/agent_server/namespaces.h"
#include "gateway/routes.h"
#include "memory/item_json.h"
#include "memory/operations.h"

namespace respool {
namespace {

/// A batch is from a client store, which has filled in times to live by its own settings.
template <class Operation>
void fill_in_index(const StoreDefaults& defaults, Fields& fields, Operation& operation) {
  if constexpr (std::is_same_v<Operation, PutItem>) {
    if (!operation.value.is_null() && !operation.indexing.fields) operation.indexing.fields = defaults.fields;
  } else if constexpr (std::is_same_v<Operation, SearchItems>) {
    if (!fields.has("mode")) operation.mode = defaults.search_mode;
  }
}

template <class Operation>
void read_with_defaults(const Exchange& exchange, Fields& fields, Operation& operation) {
  const StoreDefaults& defaults = exchange.engine.store().defaults();
  read_operation(fields, operation);
  fill_in_index(defaults, fields, operation);
  if constexpr (requires { operation.ttl; }) {
    if (!fields.json().contains("ttl")) operation.ttl = defaults.ttl;
  } else if constexpr (requires { operation.refresh_ttl; }) {
    operation.refresh_ttl = fields.flag("refresh_ttl", defaults.refreshes_on_read);
  }
}

template <class Operation>
Result<> perform(Exchange& exchange, const Json& given) {
  Fields fields(given);
  Operation operation;
  read_with_defaults(exchange, fields, operation);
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
  if (exchange.caller.clearance) query.update(exchange.body);  // where the project's handler has sent it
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
  read_with_defaults(exchange, fields, put);
  // GET joins labels with dots, so it could never read such an item back. A project's handler may add such a
  // label to both.
  for (const std::string& label : put.at.ns) {
    if (!exchange.caller.clearance && label.find('.') != std::string::npos)
      fields.refuse("namespace", "cannot have a label that holds a dot; /respool/store/batch takes one");
  }
  return write_item(exchange, fields, put);
}

Result<> delete_item(Exchange& exchange) {
  Fields fields(exchange.body);
  return write_item(exchange, fields, read_deletion(fields));
}

/// `edit`, with the indexing and the expiry of the item that it replaces.
ItemChange keeping_settings(const ItemView& view, const Labels& ns, const ItemChange& edit) {
  const auto rows = ItemRows::of(view.txn, view.space, ns);
  const auto row = rows ? rows->find(edit.put.key, {view.now}) : std::nullopt;
  if (!row) throw StorageError(Code::not_found, "there is no such item to edit");
  ItemChange change{put_in_place_of(*row, edit.put.value), edit.if_version.value_or(row->version)};
  if (const auto end = row->expires_at()) change.put.ttl_left = *end - view.now;
  return change;
}

Result<> edit_item(Exchange& exchange) {
  Fields fields(exchange.body);
  PutItem put = read_deletion(fields);
  put.value = fields.object("value");
  if (put.value.is_null()) fields.refuse("value", "is required, and must be an object");
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(edit, change_of(put));
  RESPOOL_TRY(caller, caller_of(exchange));
  Store& store = exchange.engine.store();
  const Callback<Written> done = [reply = exchange.json_reply()](const Result<Written>& written) {
    reply(written ? Result<JsonText>(reply_json(*written)) : fail(written.error()));
  };
  store.read<ItemChange>(
      caller.space, [ns = put.at.ns, edit](const ItemView& view) { return keeping_settings(view, ns, edit); },
      [&store, caller, ns = put.at.ns, done](const Result<ItemChange>& change) {
        change ? store.write(caller, ns, {*change}, done) : done(fail(change.error()));
      });
  return {};
}

/// The user and the thread for which a client's graph writes, by which an erasure finds the items.
Result<> read_writer(Fields given, Origin& origin) {
  origin.subject = given.text("user_id");
  origin.thread = {given.text("thread_id")};
  given.refuse_unknown();
  if (!origin.subject.empty()) RESPOOL_CHECK(check_name("a user's id", origin.subject, kMaxIdBytes));
  return origin.thread ? check_name("a thread's id", origin.thread.text, kMaxIdBytes) : Result<>();
}

Result<> batch(Exchange& exchange) {
  Fields fields(exchange.body);
  std::vector<StoreOperation> operations;
  if (!fields.has("operations")) fields.refuse("operations", "is required");
  for (Fields& given : fields.children("operations")) {
    std::visit([&](auto& operation) { fill_in_index(exchange.engine.store().defaults(), given, operation); },
               operations.emplace_back(read_batched(given)));
  }
  RESPOOL_TRY(caller, caller_of(exchange));
  if (fields.has("origin")) RESPOOL_CHECK(read_writer(fields.child("origin"), caller.origin));
  RESPOOL_CHECK(fields.status());
  auto go_on = [&store = exchange.engine.store(), space = caller.space, operations = std::move(operations),
                reply = exchange.json_reply()](const Result<Origin>& origin) mutable {
    origin ? store.batch({space, *origin}, std::move(operations), reply) : reply(fail(origin.error()));
  };
  exchange.engine.threads().name_subject(caller.space, caller.origin, std::move(go_on));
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
      {"POST", "/respool/store/edit", edit_item},
      {"POST", "/respool/store/history", perform_body<ItemHistory>, Needs::reader},
      {"POST", "/respool/store/timeline", perform_body<NamespaceHistory>, Needs::reader},
      {"POST", "/respool/store/diff", perform_body<DiffItems>, Needs::reader},
      {"POST", "/respool/store/undo", perform_body<UndoChange>},
      {"POST", "/respool/store/changes", perform_body<FollowChanges>, Needs::reader},
  };
}

}  // namespace respool
