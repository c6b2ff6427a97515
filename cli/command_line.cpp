#include "cli/command_line.h"

#include <algorithm>
#include <exception>
#include <string_view>

#include "cli/options/subcommands.h"
#include "cli/process.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

constexpr const char* kFirstSteps = R"(Examples:
  respool demo
  respool serve --data respool-data
  respool chat --url http://127.0.0.1:8123 --graph echo

Each subcommand's --help has more.)";

/// The Python package's own `respool` command takes these, and never passes them on.
bool needs_python_package(std::string_view subcommand) {
  return subcommand == "embedder" || subcommand == "migrate";
}

class CommandLine {
 public:
  explicit CommandLine(const std::string& program) {
    app_.set_version_flag("--version", "respool " RESPOOL_VERSION);
    app_.require_subcommand(0, 1);
    add_server_commands(commands_, program);
    add_thread_commands(commands_);
    add_memory_commands(commands_);
    add_upkeep_commands(commands_);
    add_cluster_commands(commands_);
    add_load_commands(commands_);
    app_.footer(kFirstSteps);  // last, since a subcommand inherits the footer that it finds
  }

  int run(int argc, char** argv) {
    if (argc > 1 && needs_python_package(argv[1])) {
      note(std::string("respool: ") + argv[1] + " comes only with the Python package; see docs/install.md");
      return kWrongUsage;
    }
    if (argc > 1 && is_unknown_command(argv[1])) {
      note(std::string("respool: there is no command \"") + argv[1] + "\"; respool --help lists them");
      return kWrongUsage;
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    if (app_.get_subcommands().empty()) {
      note(app_.help());
      return kWrongUsage;
    }

    const CLI::App* chosen = &app_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    prepare_process();
    const Result<> outcome = commands_.run(*chosen);
    if (!outcome) note("respool: " + outcome.error().message);
    return outcome && can_print() ? 0 : kFailed;
  }

 private:
  bool is_unknown_command(const std::string& word) const {
    const auto has_that_name = [&](const CLI::App* command) { return command->check_name(word); };
    return !word.starts_with('-') && std::ranges::none_of(app_.get_subcommands({}), has_that_name);
  }

  CLI::App app_{"Respool keeps the threads, checkpoints and long-term memory of LLM agents.", "respool"};
  Subcommands commands_{app_};
};

}  // namespace

int run(int argc, char** argv) {
  try {
    return CommandLine(argv[0]).run(argc, argv);
  } catch (const std::exception& error) {
    note(std::string("respool: ") + error.what());
    return kFailed;
  }
}

}  // namespace respool::cli
