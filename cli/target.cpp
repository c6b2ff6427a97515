#include "cli/target.h"

#include <cstdlib>
#include <fstream>

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include "cli/settings.h"
#include "cli/terminal.h"
#include "events/ids.h"

namespace respool::cli {
namespace {

/// Without the space around it, as the server takes its own.
std::string key_from_environment() {
  const char* key = std::getenv("RESPOOL_API_KEY");
  return boost::trim_copy(std::string(key ? key : ""));
}

Error suggest_url(Error error) {
  if (error.code == Code::unavailable)
    error.message += "\nTo go through a running server, pass its address as --url.";
  return error;
}

/// The server that a Python program runs on this folder, which has left its address and key there.
std::optional<http::ClientOptions> shared_server(const std::filesystem::path& folder) {
  http::ClientOptions access;
  std::ifstream(folder / "LOCK") >> access.url >> access.api_key;
  return access.api_key.empty() ? std::nullopt : std::optional(access);
}

}  // namespace

Result<Target> Target::open(const ClientArguments& arguments, ServiceOptions options) {
  Target target;
  http::ClientOptions access{arguments.url.value_or(""), key_from_environment()};
  if (!arguments.url) {
    RESPOOL_TRY(folder, data_folder(arguments.data ? arguments.data : options.engine.data));
    options.engine.data = folder.empty() ? std::nullopt : std::optional(folder);
    options.host = "127.0.0.1";
    options.port = 0;
    options.is_announced = false;  // nobody else has its key
    options.api_key = access.api_key =
        Stamp::fresh().uuid();  // other users of this machine can reach the port
    if (auto service = Service::start(std::move(options))) {
      access.url = (*service)->url();
      target.service_ = std::move(*service);
    } else {
      const auto shared = service.error().code == Code::unavailable ? shared_server(folder) : std::nullopt;
      if (!shared) return fail(suggest_url(service.error()));
      access = *shared;
    }
  }
  access.patience = std::chrono::ceil<std::chrono::milliseconds>(from_seconds(arguments.timeout_seconds));
  if (!arguments.space.empty()) access.headers.emplace_back("x-respool-space", arguments.space);
  if (!arguments.as_user.empty()) access.headers.emplace_back("x-respool-user", arguments.as_user);
  RESPOOL_TRY(client, http::Client::open(std::move(access)));
  target.client_ = std::move(client);
  return target;
}

Result<Target> Target::inspect(const ClientArguments& arguments, ServiceOptions options) {
  if (arguments.url) return open(arguments, std::move(options));
  RESPOOL_TRY(folder, data_folder(arguments.data ? arguments.data : options.engine.data));
  // Opening any other folder would put a new log in it.
  if (!std::filesystem::exists(folder / "FORMAT")) {
    return fail(Code::not_found,
                fmt::format("there is no data folder at {}: name one with --data, or a server with --url",
                            folder.string()));
  }
  options.engine.resume_work = false;
  return open(arguments, std::move(options));
}

Result<Target> Target::inspect_users(const ClientArguments& arguments, const SettingsArguments& settings) {
  RESPOOL_TRY(all, local_settings(arguments, settings));
  ServiceOptions options;
  options.engine.data = std::move(all.engine.data);
  options.engine.user_namespaces = std::move(all.engine.user_namespaces);
  return inspect(arguments, std::move(options));
}

Result<Target> Target::borrow(ClientArguments arguments, ServiceOptions options) {
  if (!arguments.data) arguments.data = "";
  return open(arguments, std::move(options));
}

Result<ServiceOptions> local_settings(const ClientArguments& client, const SettingsArguments& settings) {
  if (client.url) return ServiceOptions();
  return load_settings(settings.config, settings.graphs);
}

Result<std::filesystem::path> data_folder(const std::optional<std::filesystem::path>& given) {
  if (given) return *given;
  RESPOOL_TRY(set, load_data_setting());
  return set.empty() ? std::filesystem::path(kDefaultDataFolder) : set;
}

void note_nothing_found(std::string_view name, std::string_view space) {
  note(fmt::format(R"(Nothing of "{}" was found in {}. Check the id, and name any other space with --space.)",
                   name, space.empty() ? "the default space" : fmt::format(R"(the space "{}")", space)));
}

ClientArguments patient(ClientArguments arguments) {
  arguments.timeout_seconds = std::chrono::seconds(std::chrono::days(1)).count();
  return arguments;
}

Json split_labels(const std::string& joined) {
  if (auto listed = parse_json(joined); listed && listed->is_array()) return std::move(*listed);
  std::vector<std::string> labels;
  if (!joined.empty()) boost::split(labels, joined, [](char c) { return c == '.'; });
  return labels;
}

std::string joined_labels(const std::vector<std::string>& labels) {
  std::string joined = fmt::format("{}", fmt::join(labels, "."));
  return split_labels(joined) == Json(labels) ? joined : to_text(labels);
}

std::string thread_path(std::string_view thread) { return "/threads/" + http::url_encode(thread); }

}  // namespace respool::cli
