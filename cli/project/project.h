#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "cli/project/env_file.h"
#include "gateway/service.h"

namespace respool::cli {

/// What a LangGraph project's langgraph.json asks for. See docs/hosting-settings.md.
struct Project {
  std::filesystem::path file;  // these two are absolute
  std::filesystem::path folder;

  Variables env;                        // for its workers, over the server's own
  Json for_workers;                     // as clients/python/respool/hosting/project.py takes it
  std::vector<std::string> unhonoured;  // a line for each setting that has no effect

  Json fixed;  // the settings that the server reads only when it starts
  bool has_auth = false;
  std::optional<std::string> embedding_model;  // a name that changes when the store's index does
  StoreDefaults store;
  std::optional<ThreadLife> thread_life;
  http::Cors cors;
  HeaderChoice run_headers;
  bool sends_webhooks = true;
  bool serves_ui = true;
  UiFolders ui_folders;
  std::string ui_command;  // a line of shell that fills them
};

/// `place` is the file or its folder. A mistake is reported with its file and line, and so is a setting that
/// it would be unsafe to serve without.
Result<Project> read_project(const std::filesystem::path& place);

/// Gives the variables for a worker that is about to start, from which it also learns of the project. The
/// files are read again each time. A change that the server would have to act on is an error.
std::function<Result<Variables>()> worker_environment(const Project& project);

/// Sets all that the project asks of the server itself.
Result<> apply_project(const Project& project, ServiceOptions& options);

}  // namespace respool::cli
