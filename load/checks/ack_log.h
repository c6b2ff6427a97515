#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "events/error.h"

namespace respool::load {

/// A JSON Lines file of acknowledged turns. It grows by whole lines during the load, so it can be watched.
class AckLog {
 public:
  /// Replaces the file.
  Result<> open(const std::filesystem::path& file);
  /// Does nothing unless the file is open. `turn` counts from 1 in its thread.
  void add(std::string_view thread_id, std::size_t turn, std::string_view text, double milliseconds);
  /// Writes what is left, and fails if any line could not be written.
  Result<> finish();

 private:
  void flush();

  std::filesystem::path path_;
  std::ofstream file_;
  std::string lines_;
  std::chrono::steady_clock::time_point next_flush_;
};

}  // namespace respool::load
