#include <fmt/format.h>

#include "cli/target.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr std::string_view kKeyRow = "{:<12}  {:<9}  {:<16}  {:<10}  {}\n";

}  // namespace

Result<> keys_create(const KeysArguments& arguments) {
  ServiceOptions options;
  options.engine.resume_work = false;
  RESPOOL_TRY(target, Target::open(arguments.client, std::move(options)));
  const Json request{{"name", arguments.name}, {"role", arguments.role}, {"space", arguments.client.space}};
  RESPOOL_TRY(key, target.client().json({"POST", "/respool/keys", to_text(request)}));
  if (arguments.client.json) {
    print_json(key);
  } else {
    note(fmt::format("Key {} is made. Only its hash is stored, so copy it now:", text_member(key, "id")));
    print(fmt::format("{}\n", text_member(key, "key")));
  }
  return {};
}

Result<> keys_list(const KeysArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_TRY(listed, target.client().json({"GET", "/respool/keys"}));
  if (!arguments.client.json) print(fmt::format(kKeyRow, "ID", "ROLE", "SPACE", "CREATED", "NAME"));
  for (const Json& key : member(listed, "keys")) {
    const std::string_view space = text_member(key, "space");
    arguments.client.json
        ? print_json(key)
        : print(fmt::format(kKeyRow, text_member(key, "id"), text_member(key, "role"),
                            space.empty() ? "(default)" : space, text_member(key, "created_at").substr(0, 10),
                            excerpt(text_member(key, "name"), kMaxIdBytes)));
  }
  return {};
}

Result<> keys_revoke(const KeysArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_CHECK(target.client().json({"DELETE", "/respool/keys/" + http::url_encode(arguments.id)}));
  return {};
}

}  // namespace respool::cli
