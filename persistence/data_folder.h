#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "events/error.h"

namespace respool {

inline constexpr int kFormatVersion = 1;
/// Marks a folder as a node's cache of a cluster's log; see persistence/postgres/cache_folder.h.
inline constexpr const char* kClusterFile = "CLUSTER";

/// Throws StorageError unless this program can read the format that the folder names.
void check_format(const std::filesystem::path& folder);

/// The folder that holds everything, locked against other processes while this object lives.
class DataFolder {
 public:
  /// Creates the folder if need be, readable by its owner alone. Fails with `unavailable` if another
  /// process has it, and with `invalid_argument` if its format is newer than kFormatVersion.
  static Result<std::unique_ptr<DataFolder>> open(const std::filesystem::path& path);
  /// No folder at all: its files lose their names as soon as they are open.
  static std::unique_ptr<DataFolder> ephemeral();

  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  bool is_ephemeral() const { return lock_ < 0; }
  std::filesystem::path file(std::string_view name) const { return prefix_ + std::string(name); }

  /// The first word of a small file, or empty if there is none.
  std::string note(std::string_view name) const;
  /// Replaces that file, and syncs it. Throws StorageError.
  void set_note(std::string_view name, std::string_view word) const;

  /// Leaves the server's address for the message of a process that finds the folder locked.
  void note_address(std::string_view url) const;

 private:
  DataFolder(std::string prefix, int lock) : prefix_(std::move(prefix)), lock_(lock) {}

  std::string prefix_;
  int lock_;
};

}  // namespace respool
