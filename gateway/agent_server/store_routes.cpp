#include "gateway/agent_server/namespaces.h"
#include "gateway/routes.h"

namespace respool {
namespace {

/// GET joins labels with dots, so an item under a dotted label could never be read back.
NamespaceAddress read_namespace(Fields& fields) {
  NamespaceAddress address{fields.texts("namespace")};
  for (const std::string& label : address.labels) {
    if (label.find('.') != std::string::npos)
      fields.refuse("namespace", "cannot have a label that holds a dot");
  }
  return address;
}

Result<> put_item(Exchange& exchange) {
  Fields fields(exchange.body);
  const NamespaceAddress address = read_namespace(fields);
  PutItem command{fields.required_text("key"), fields.object("value")};
  refuse_unsupported(fields, {"ttl"});
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(address, std::move(command), exchange.empty_reply());
  return {};
}

Result<> delete_item(Exchange& exchange) {
  Fields fields(exchange.body);
  const NamespaceAddress address = read_namespace(fields);
  DeleteItem command{fields.required_text("key")};
  RESPOOL_CHECK(fields.status());
  exchange.engine.send(address, std::move(command), exchange.empty_reply());
  return {};
}

JsonText item_json(const Labels& labels, const std::string& key, const Revision& item) {
  if (!item.value) return "null";
  JsonWriter out;
  out.begin_object().key("namespace").json(labels).key("key").text(key).key("value").raw(item.value.bytes());
  out.key("created_at").text(iso_time(item.created_at)).key("updated_at").text(iso_time(item.updated_at));
  return out.end_object().take();
}

Result<> get_item(Exchange& exchange) {
  const NamespaceAddress address = dotted_namespace(http::find(exchange.request.query, "namespace"));
  const std::string key(http::find(exchange.request.query, "key"));
  RESPOOL_CHECK(check_name("\"key\"", key, kMaxItemKeyBytes));
  exchange.engine.send(
      address, GetItem{key}, [reply = exchange.json_reply(), address, key](const Result<Revision>& found) {
        reply(found.map([&](const Revision& item) { return item_json(address.labels, key, item); }));
      });
  return {};
}

}  // namespace

Routes store_routes() {
  return {
      {"PUT", "/store/items", put_item},
      {"GET", "/store/items", get_item},
      {"DELETE", "/store/items", delete_item},
  };
}

}  // namespace respool
