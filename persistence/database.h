#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "events/codec.h"

struct MDB_env;
struct MDB_txn;
struct MDB_cursor;

// LMDB as C++ objects. Failures are thrown, and `guarded` turns them into values at persistence/'s edge.
namespace respool {

struct StorageError : std::runtime_error {
  StorageError(Code code, const std::string& message) : std::runtime_error(message), code(code) {}
  Code code;
};

template <class Work>
auto guarded(Work work) -> Result<decltype(work())> try {
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    return {};
  } else {
    return work();
  }
} catch (const StorageError& error) {
  return fail(error.code, error.what());
} catch (const DecodeError& error) {
  return fail(Code::corrupt_data, std::string("stored data is damaged: ") + error.what());
} catch (const std::filesystem::filesystem_error& error) {
  return fail(Code::storage_failed, error.what());
}

/// The way back in: the error is thrown.
template <class T>
T value_or_throw(Result<T> result) {
  if (!result) throw StorageError(result.error().code, result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

inline void throw_if_stopping(const std::stop_token& stop) {
  if (stop.stop_requested()) throw StorageError(Code::unavailable, "the server is stopping");
}

/// A table's index in DatabaseOptions::tables.
using Table = std::size_t;

enum class Sync : std::uint8_t {
  each_commit,  // a commit that has returned survives a power cut
  lagging,      // a power cut may undo the last commit, but leaves the file sound
  left_to_os,   // a power cut may damage the file, which a killed process cannot
  never,        // the file has no name, and vanishes with the process
};

struct DatabaseOptions {
  std::filesystem::path path;
  std::vector<std::string> tables;
  Sync sync = Sync::each_commit;
  bool is_read_only = false;  // then it takes no lock either, so nobody may be writing
};

/// One open LMDB file.
class Environment {
 public:
  explicit Environment(const DatabaseOptions& options);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  std::uint64_t file_bytes() const;

 private:
  friend class Transaction;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> env_;
  std::vector<unsigned> tables_;
};

struct Row {
  std::string_view key;
  std::string_view value;
};

/// What it returns is valid until its transaction's next write or end.
class Cursor {
 public:
  /// The first row whose key is not below `key`.
  std::optional<Row> at_or_after(std::string_view key);
  /// The last row whose key is below `key`.
  std::optional<Row> before(std::string_view key);
  std::optional<Row> next();
  std::optional<Row> previous();

 private:
  friend class Transaction;
  explicit Cursor(MDB_cursor* cursor);
  std::optional<Row> move(int operation, std::string_view key = {});

  std::unique_ptr<MDB_cursor, void (*)(MDB_cursor*)> cursor_;
};

/// Undone unless committed. One that writes must stay on one thread. Cursors must end before it does.
class Transaction {
 public:
  enum class Mode : std::uint8_t { read, write };

  Transaction(std::shared_ptr<Environment> environment, Mode mode);

  std::optional<std::string_view> get(Table table, std::string_view key) const;
  Cursor cursor(Table table) const;
  /// Visits the rows whose keys start with `prefix`, in order. `visit` must not write.
  void for_each(Table table, std::string_view prefix, const std::function<void(Row)>& visit) const;
  void put(Table table, std::string_view key, std::string_view value);
  /// Quicker than `put`, and leaves pages full, but `key` must be above every key in the table.
  void append(Table table, std::string_view key, std::string_view value);
  void erase(Table table, std::string_view key);
  void erase_under(Table table, std::string_view prefix);
  void clear(Table table);
  void commit();

 private:
  std::shared_ptr<Environment> environment_;
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> txn_;
};

/// A file that can be replaced while it is being read. Deleted bytes stay in LMDB's freed pages, so the
/// only way to be rid of them is to copy what lives to a new file.
class Database {
 public:
  explicit Database(DatabaseOptions options);

  Transaction read() const { return {current(), Transaction::Mode::read}; }
  Transaction write() { return {current(), Transaction::Mode::write}; }
  std::uint64_t file_bytes() const { return current()->file_bytes(); }

  /// Throws `storage_full` unless the disk has room for a copy. That may be far smaller than the file, so if
  /// room is short, `bytes_in_rows` is asked how much it would hold.
  void check_room_for_copy(const std::function<std::uint64_t()>& bytes_in_rows) const;
  /// An empty file with the same tables, on the same disk. It has no name. Not during a replacement.
  std::shared_ptr<Environment> scratch() const;
  /// An empty file with the same tables, to be filled and given to `replace_with`.
  std::shared_ptr<Environment> begin_replacement() const;
  /// Call from the writing thread. A crash leaves the old file or the new one, whole.
  void replace_with(std::shared_ptr<Environment> replacement);
  /// Removes the file of a replacement that was not finished.
  void discard_replacement() const;

  std::shared_ptr<Environment> current() const;

 private:
  std::filesystem::path replacement_path() const;

  DatabaseOptions options_;
  mutable std::mutex mutex_;
  std::shared_ptr<Environment> current_;
};

/// Appends to `to` the rows of `from` that `keep` accepts, in bounded commits.
void copy_rows(const Transaction& from, const std::shared_ptr<Environment>& to, Table table,
               const std::function<bool(Row)>& keep);

/// Makes a file's creation or renaming survive a power cut.
void sync_folder_of(const std::filesystem::path& file);

}  // namespace respool
