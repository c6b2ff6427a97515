#pragma once

#include <functional>

#include "cli/replay/arguments.h"
#include "cli/target.h"

namespace respool::cli {

/// The exported file that the arguments name, if they name one.
std::optional<std::filesystem::path> file_named_by(const ThreadArguments& arguments);

/// Where recordings are kept, and where they are run. The two differ when threads are on a running server
/// and the graphs to try are here: each thread is then exported to a server in this process.
class Recordings {
 public:
  /// Without `settings`, nothing is run, and no settings are read.
  static Result<Recordings> open(const ThreadArguments& arguments, const SettingsArguments* settings);

  Target& keeper() { return *keeper_; }
  Target& runner() { return runner_ ? *runner_ : *keeper_; }
  bool are_exported() const { return runner_.has_value(); }

  /// Posts `request` to a route under /respool, about the thread or file of the arguments.
  Result<Json> post(std::string_view route, Json request);
  /// Visits the steps that `query` selects, each with its page. Returns the last page.
  Result<Json> for_each_step(Json query,
                             const std::function<bool(const Json& step, const Json& page)>& visit);

 private:
  std::optional<Target> keeper_;
  std::optional<Target> runner_;
  std::string thread_;
  std::optional<std::string> exported_;
};

/// The call that fetches a thread's export.
http::Call export_call(std::string_view thread);
/// The body of an answer, or its error.
Result<std::string> body_of(Result<http::Response> response);
std::string request_with_export(Json request, const std::string& exported);

}  // namespace respool::cli
