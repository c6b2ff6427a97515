#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "events/error.h"

namespace respool::load {

/// What each user says. Users and turns count from 0.
struct Workload {
  std::vector<std::size_t> turns;  // by user
  std::function<std::string(std::size_t user, std::size_t turn)> text;
};

/// The same text at every call, so that runs can be compared.
Workload generated_workload(std::size_t users, std::size_t turns, std::size_t message_bytes);

/// One user for each line of a JSON Lines file: `{"messages": [...]}`, where a message is a string or
/// `{"role", "content"}`. Strings and the roles "user" and "human" are played; the rest is skipped.
/// An error names the line.
Result<Workload> read_conversations(const std::filesystem::path& file);

}  // namespace respool::load
