#include "cli/replay/recordings.h"

#include <fmt/format.h>

#include "cli/files.h"
#include "cli/settings.h"
#include "cli/terminal.h"

namespace respool::cli {

std::optional<std::filesystem::path> file_named_by(const ThreadArguments& arguments) {
  if (arguments.thread.ends_with(".jsonl")) return arguments.thread;
  return arguments.file;
}

Result<Recordings> Recordings::open(const ThreadArguments& arguments, const SettingsArguments* settings) {
  Recordings recordings;
  recordings.thread_ = arguments.thread;
  const bool has_own_graphs = settings && (settings->graphs || settings->config);
  const bool runs_here = has_own_graphs || (settings && !arguments.client.url);
  RESPOOL_TRY(options, runs_here ? load_settings(settings->config, settings->graphs) : ServiceOptions());
  options.max_body_bytes = kMaxLocalExportBytes;
  if (const auto file = file_named_by(arguments)) {
    RESPOOL_TRY(text, read_text_file(*file));
    recordings.exported_ = std::move(text);
    const bool is_remote = arguments.client.url && !has_own_graphs;
    const ClientArguments server = is_remote ? arguments.client : ClientArguments();
    RESPOOL_TRY(target, Target::borrow(server, std::move(options)));
    recordings.keeper_ = std::move(target);
    return recordings;
  }
  RESPOOL_TRY(keeper, Target::inspect(arguments.client, options));
  recordings.keeper_ = std::move(keeper);
  if (has_own_graphs && !recordings.keeper_->is_in_process()) {
    RESPOOL_TRY(runner, Target::borrow({}, std::move(options)));
    recordings.runner_ = std::move(runner);
  }
  return recordings;
}

Result<Json> Recordings::post(std::string_view route, Json request) {
  if (are_exported() && !exported_) {
    RESPOOL_TRY(text, body_of(keeper().client().call(export_call(thread_))));
    exported_ = std::move(text);
  }
  if (!exported_) request["thread_id"] = thread_;
  std::string body = exported_ ? request_with_export(std::move(request), *exported_) : to_text(request);
  return runner().client().json({"POST", fmt::format("/respool/{}", route), std::move(body)});
}

Result<Json> Recordings::for_each_step(Json query,
                                       const std::function<bool(const Json& step, const Json& page)>& visit) {
  query["limit"] = kMaxPageSize;
  while (true) {
    RESPOOL_TRY(page, post("steps", query));
    for (const Json& step : member(page, "steps")) {
      if (!visit(step, page) || !can_print()) return std::move(page);
    }
    query["offset"] = member(page, "next_offset");
    if (query["offset"].is_null()) return std::move(page);
  }
}

http::Call export_call(std::string_view thread) {
  return {.target = "/respool" + thread_path(thread) + "/export"};
}

Result<std::string> body_of(Result<http::Response> response) {
  if (!response) return fail(std::move(response.error()));
  if (response->status >= 300) return fail(http::error_of(*response));
  return std::move(response->body);
}

std::string request_with_export(Json request, const std::string& exported) {
  request["export"] = exported;
  return to_text(request);
}

}  // namespace respool::cli
