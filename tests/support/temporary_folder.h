#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>

#include "events/ids.h"

namespace respool {

class TemporaryFolder {
 public:
  TemporaryFolder()
      : path_(std::filesystem::temp_directory_path() / ("respool-test-" + Stamp::fresh().uuid())) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  /// Whether any file in it holds `text`.
  bool holds(std::string_view text) const {
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      // Opening and closing LMDB's lock file would release the locks of this process.
      if (entry.path().string().ends_with("-lock")) continue;
      if (bytes_of(entry.path()).find(text) != std::string::npos) return true;
    }
    return false;
  }

  static std::string bytes_of(const std::filesystem::path& file) {
    return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
  }

 private:
  std::filesystem::path path_;
};

/// The value, or a thrown error that fails the test with its message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace respool
