#include "gateway/routes.h"

namespace respool {
namespace {

Json key_json(const ApiKey& key) {
  return {{"id", key.id},
          {"name", key.name},
          {"role", name_of(key.role)},
          {"space", key.tenant},
          {"created_at", iso_time(key.created_at)}};
}

Result<> create_key(Exchange& exchange) {
  if (!exchange.access.is_locked())
    return fail(Code::invalid_argument, "this server asks for no key; start it with RESPOOL_API_KEY first");
  Fields fields(exchange.body);
  constexpr std::array kRoles{Role::service, Role::read_only, Role::admin};
  const ApiKey key{.name = fields.required_text("name"),
                   .role = kRoles.at(fields.choice("role", {"service", "read_only", "admin"}).value_or(0)),
                   .tenant = fields.text("space")};
  fields.refuse_unknown();
  RESPOOL_CHECK(fields.status());
  RESPOOL_CHECK(check_name("a key's name", key.name, kMaxIdBytes));
  RESPOOL_CHECK(check_tenant(key.tenant));
  exchange.access.keys().create(key, [reply = exchange.json_reply()](const auto& created) {
    if (!created) return reply(fail(created.error()));
    Json described = key_json(created->first);
    described["key"] = created->second;
    reply(to_text(described));
  });
  return {};
}

Result<> list_keys(Exchange& exchange) {
  Json keys = Json::array();
  for (const ApiKey& key : exchange.access.keys().all()) keys.push_back(key_json(key));
  exchange.json_reply()(to_text({{"keys", std::move(keys)}}));
  return {};
}

Result<> revoke_key(Exchange& exchange) {
  exchange.access.keys().revoke(exchange.parameters[0], exchange.empty_reply());
  return {};
}

}  // namespace

Routes key_routes() {
  return {
      {"POST", "/respool/keys", create_key, Needs::admin},
      {"GET", "/respool/keys", list_keys, Needs::admin},
      {"DELETE", "/respool/keys/*", revoke_key, Needs::admin},
  };
}

}  // namespace respool
