#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/target.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr std::size_t kChangesPerPage = 100;
constexpr std::size_t kValueExcerptBytes = 100;
constexpr std::string_view kFoundRow = "{:>6}  {:<24}  {:<20}  {}\n";
constexpr std::string_view kChangeRow = "{:>7}  {:<32}  {:<36}  {}\n";

Result<Json> parse_object(std::string_view what, std::string_view text) {
  Result<Json> parsed = parse_json(text);
  if (parsed && parsed->is_object()) return parsed;
  return fail(Code::invalid_argument,
              fmt::format(R"({} must be a JSON object, such as '{{"text": "..."}}'{})", what,
                          parsed ? "" : ": " + parsed.error().message));
}

/// The item, and the options that were given, as the routes name them.
Json request_about_item(const StoreArguments& arguments) {
  Json request{{"namespace", split_labels(arguments.labels)}, {"key", arguments.key}};
  if (arguments.as_of) request["as_of"] = *arguments.as_of;
  if (arguments.field) request["field"] = *arguments.field;
  if (arguments.if_version) request["if_version"] = *arguments.if_version;
  if (arguments.ttl_minutes) request["ttl"] = *arguments.ttl_minutes;
  if (!arguments.index.empty()) request["index"] = arguments.index;
  if (arguments.no_index) request["index"] = false;
  return request;
}

/// A batch of one, since the plain routes cannot name a label that holds a dot.
Result<Json> perform(Target& target, std::string_view op, Json request) {
  request["op"] = op;
  const Json batch = {{"operations", Json::array({std::move(request)})}};
  RESPOOL_TRY(replies, target.client().json({"POST", "/respool/store/batch", to_text(batch)}));
  return replies[0];
}

void print_found(const Json& item) {
  const Json& score = member(item, "score");
  const auto labels = member(item, "namespace").get<std::vector<std::string>>();
  print(fmt::format(kFoundRow, score.is_number() ? fmt::format("{:.3f}", score.get<double>()) : "-",
                    excerpt(joined_labels(labels), kValueExcerptBytes),
                    excerpt(text_member(item, "key"), kValueExcerptBytes),
                    excerpt(to_text(member(item, "value")), kValueExcerptBytes)));
}

void print_change(const Json& item) {
  const Json& value = member(item, "value");
  const std::string_view job = text_member(item, "job_id");
  const std::string_view run = job.empty() ? text_member(item, "run_id") : job;
  print(fmt::format(kChangeRow, to_text(member(item, "version")), text_member(item, "updated_at"),
                    run.empty() ? "-" : run,
                    value.is_null() ? "(deleted)" : excerpt(to_text(value), kValueExcerptBytes)));
}

tl::unexpected<Error> no_such_item(const StoreArguments& arguments) {
  return fail(Code::not_found, fmt::format("there is no item \"{}\" in {}", arguments.key, arguments.labels));
}

}  // namespace

Result<> store_put(const StoreArguments& arguments) {
  RESPOOL_TRY(text, text_or_input(arguments.value));
  RESPOOL_TRY(value, parse_object("the value", text));
  Json request = request_about_item(arguments);
  request["value"] = std::move(value);
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  options.engine.resume_work = false;
  RESPOOL_TRY(target, Target::open(arguments.client, std::move(options)));
  RESPOOL_CHECK(perform(target, "put", std::move(request)));
  return {};
}

Result<> store_get(const StoreArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  Json request = request_about_item(arguments);
  request["refresh_ttl"] = false;
  RESPOOL_TRY(item, perform(target, "get", std::move(request)));
  if (item.is_null()) return no_such_item(arguments);
  print_json(arguments.client.json ? item : member(item, "value"));
  return {};
}

Result<> store_delete(const StoreArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_CHECK(target.client().json({"DELETE", "/store/items", to_text(request_about_item(arguments))}));
  return {};
}

Result<> store_search(const StoreArguments& arguments) {
  Json request{{"namespace_prefix", split_labels(arguments.labels)},
               {"query", arguments.query},
               {"limit", arguments.limit},
               {"refresh_ttl", false}};
  if (arguments.as_of) request["as_of"] = *arguments.as_of;
  if (arguments.filter) {
    RESPOOL_TRY(filter, parse_object("--filter", *arguments.filter));
    request["filter"] = std::move(filter);
  }
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  RESPOOL_TRY(target, Target::inspect(arguments.client, std::move(options)));
  RESPOOL_TRY(found, target.client().json({"POST", "/store/items/search", to_text(request)}));
  if (!arguments.client.json) print(fmt::format(kFoundRow, "SCORE", "NAMESPACE", "KEY", "VALUE"));
  for (const Json& item : member(found, "items"))
    arguments.client.json ? print_json(item) : print_found(item);
  return {};
}

Result<> store_history(const StoreArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  Json request = request_about_item(arguments);
  for (std::size_t shown = 0; shown < arguments.limit && can_print();) {
    request["limit"] = std::min(kChangesPerPage, arguments.limit - shown);
    RESPOOL_TRY(page, target.client().json({"POST", "/respool/store/history", to_text(request)}));
    const Json& items = member(page, "items");
    if (items.empty()) return shown == 0 ? no_such_item(arguments) : Result<>();
    if (shown == 0 && !arguments.client.json)
      print(fmt::format(kChangeRow, "VERSION", "TIME", "JOB OR RUN", "VALUE"));
    for (const Json& item : items) arguments.client.json ? print_json(item) : print_change(item);
    shown += items.size();
    request["before"] = member(items.back(), "version");
  }
  return {};
}

}  // namespace respool::cli
