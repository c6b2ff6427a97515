#include "cli/replay/replay_request.h"

#include <fmt/format.h>

#include "cli/files.h"

namespace respool::cli {

Result<Json> replay_request(const ReplayArguments& arguments) {
  Json request = {{"graph_id", arguments.with_graph}};
  for (const auto& [key, given] :
       {std::pair("context", arguments.context), std::pair("secrets", arguments.secrets),
        std::pair("update", arguments.update), std::pair("resume", arguments.resume)}) {
    if (!given) continue;
    RESPOOL_TRY(json, json_option(fmt::format("--{}", key), *given));
    request[key] = std::move(json);
  }
  return request;
}

Result<Json> json_option(std::string_view option, const std::string& given) {
  RESPOOL_TRY(text, given.starts_with('@') ? read_text_file(given.substr(1)) : given);
  return parse_json(text).map_error([&](const Error& error) {
    return Error{error.code, fmt::format("{} takes JSON, or @FILE: {}", option, error.message)};
  });
}

}  // namespace respool::cli
