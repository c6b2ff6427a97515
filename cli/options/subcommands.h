#pragma once

#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <string>

#include <CLI/CLI.hpp>

#include "events/error.h"

namespace respool::cli {

/// Pairs each subcommand's options with the function that takes them.
class Subcommands {
 public:
  explicit Subcommands(CLI::App& top) : top_(top) {}

  /// Its help shows the first example of each subcommand that is added under it.
  CLI::App& add_group(const std::string& name, const std::string& description) {
    CLI::App* group = top_.add_subcommand(name, description)->require_subcommand(1);
    return *group->footer([group] { return first_examples(*group); });
  }

  template <class Arguments>
  void add(const std::string& name, void (*describe)(CLI::App&, Arguments&),
           Result<> (*command)(const Arguments&), Arguments defaults = {}) {
    add_under(top_, name, describe, command, std::move(defaults));
  }

  template <class Arguments>
  void add_under(CLI::App& parent, const std::string& name, void (*describe)(CLI::App&, Arguments&),
                 Result<> (*command)(const Arguments&), Arguments defaults = {}) {
    const auto arguments = std::make_shared<Arguments>(std::move(defaults));
    CLI::App* app = parent.add_subcommand(name);
    describe(*app, *arguments);
    commands_[app] = [arguments, command] { return command(*arguments); };
  }

  /// With the arguments that parsing has filled in.
  Result<> run(const CLI::App& chosen) const { return commands_.at(&chosen)(); }

 private:
  /// A subcommand's footer is a heading, and then one example a line.
  static std::string first_examples(const CLI::App& group) {
    std::string examples = "Examples:";
    for (const CLI::App* command : group.get_subcommands({})) {
      std::istringstream footer(command->get_footer());
      std::string line;
      if (std::getline(footer, line) && std::getline(footer, line)) examples += "\n" + line;
    }
    return examples;
  }

  CLI::App& top_;
  std::map<const CLI::App*, std::function<Result<>()>> commands_;
};

void add_server_commands(Subcommands& commands, const std::string& program);
void add_thread_commands(Subcommands& commands);
void add_memory_commands(Subcommands& commands);
void add_upkeep_commands(Subcommands& commands);
void add_cluster_commands(Subcommands& commands);
void add_load_commands(Subcommands& commands);

}  // namespace respool::cli
