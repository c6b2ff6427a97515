#pragma once

#include <memory>

#include "cli/commands.h"
#include "gateway/service.h"
#include "http/client.h"

namespace respool::cli {

/// The server that a command talks to. For a data folder it runs in this process, on a loopback port with
/// a random key, so a command works the same either way.
class Target {
 public:
  /// The server at --url, or one started with `options` on the data folder, which is created if missing.
  static Result<Target> open(const ClientArguments& arguments, ServiceOptions options);
  /// The same, but the folder must exist, and work that a crash cut off is left as it is.
  static Result<Target> inspect(const ClientArguments& arguments, ServiceOptions options = {});

  /// `inspect`, with no more of the settings than which namespaces are a user's.
  static Result<Target> inspect_users(const ClientArguments& arguments, const SettingsArguments& settings);

  /// For work that stores nothing: with neither --url nor --data, a server that keeps nothing.
  static Result<Target> borrow(ClientArguments arguments, ServiceOptions options);

  http::Client& client() { return *client_; }
  bool is_in_process() const { return service_ != nullptr; }

 private:
  std::unique_ptr<Service> service_;
  std::unique_ptr<http::Client> client_;
};

/// The settings for a server in this process; the defaults, without reading any, if --url is given.
Result<ServiceOptions> local_settings(const ClientArguments& client, const SettingsArguments& settings);

/// `given`, or else the folder that `respool serve` would open here.
Result<std::filesystem::path> data_folder(const std::optional<std::filesystem::path>& given);

/// For an erasure or an export, in which a slip would otherwise look like success.
void note_nothing_found(std::string_view name, std::string_view space);

/// For work that goes through the whole folder, in silence.
ClientArguments patient(ClientArguments arguments);

/// A namespace as it is typed: labels joined by dots, or a JSON list if one of them holds a dot.
Json split_labels(const std::string& joined);
std::string joined_labels(const std::vector<std::string>& labels);

/// Such as "/threads/a%2Fb".
std::string thread_path(std::string_view thread);

/// Says how to set the default chat model.
inline constexpr std::string_view kHowToSetModel =
    "To set one, export RESPOOL_MODEL and OPENAI_API_KEY, and OPENAI_BASE_URL for a service other than "
    "OpenAI.";

}  // namespace respool::cli
