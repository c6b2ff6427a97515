#include "persistence/database.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <lmdb.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "events/limits.h"

namespace respool {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMaxReaders = 1024;
constexpr std::uint64_t kMaxMapBytes = std::uint64_t{16} << 40U;
constexpr std::size_t kCopyCommitBytes = 32 * kMebibyte;  // LMDB holds a commit's pages in memory
constexpr std::uint64_t kRoomLeftForAppends = 2 * kMebibyte;

void check(int status) {
  if (status == MDB_SUCCESS) return;
  if (status == MDB_PANIC) {
    // LMDB refuses everything from here on, reads too, until the file is opened again.
    spdlog::critical(
        "the disk failed in the middle of a commit; nothing is lost, but Respool has to start again");
    std::_Exit(EXIT_FAILURE);
  }
  if (status == ENOSPC || status == EDQUOT || status == MDB_MAP_FULL) {
    throw StorageError(Code::storage_full, "the data folder's disk is full; free some space and try again");
  }
  const bool damaged = status == MDB_CORRUPTED || status == MDB_PAGE_NOTFOUND || status == MDB_INVALID;
  throw StorageError(damaged ? Code::corrupt_data : Code::storage_failed,
                     fmt::format("storage failed: {}", mdb_strerror(status)));
}

MDB_val as_val(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view as_view(const MDB_val& val) { return {static_cast<const char*>(val.mv_data), val.mv_size}; }

fs::path lock_of(fs::path file) { return file += "-lock"; }

/// The map costs only address space, so it is made larger than the disk and never has to grow.
std::uint64_t map_bytes(const fs::path& file) {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const std::uint64_t disk = fs::space(fs::absolute(file).parent_path()).capacity;
  return std::min({2 * disk, kMaxMapBytes, std::uint64_t{address_space.rlim_cur / 8}}) / kMebibyte *
         kMebibyte;
}

unsigned flags_for(Sync sync) {
  switch (sync) {
    case Sync::lagging: return MDB_NOMETASYNC;
    case Sync::left_to_os:
    case Sync::never: return MDB_NOSYNC;
    default: return 0;
  }
}

int descriptor_of(MDB_env* env) {
  int descriptor = -1;
  check(mdb_env_get_fd(env, &descriptor));
  return descriptor;
}

bool is_disk_full(MDB_env* env) {
  struct statvfs disk{};
  return fstatvfs(descriptor_of(env), &disk) == 0 && disk.f_bavail * disk.f_frsize < kMebibyte;
}

}  // namespace

Environment::Environment(const DatabaseOptions& options) : env_(nullptr, mdb_env_close) {
  MDB_env* env = nullptr;
  check(mdb_env_create(&env));
  env_.reset(env);
  check(mdb_env_set_maxdbs(env, options.tables.size()));
  check(mdb_env_set_maxreaders(env, kMaxReaders));
  check(mdb_env_set_mapsize(env, map_bytes(options.path)));
  const unsigned access = options.is_read_only ? MDB_RDONLY | MDB_NOLOCK : flags_for(options.sync);
  check(mdb_env_open(env, options.path.c_str(), MDB_NOSUBDIR | MDB_NOTLS | access, 0600));
  fcntl(descriptor_of(env), F_SETFD, FD_CLOEXEC);
  if (options.sync == Sync::never) {
    fs::remove(options.path);
    fs::remove(lock_of(options.path));
  }

  MDB_txn* txn = nullptr;
  check(mdb_txn_begin(env, nullptr, access & MDB_RDONLY, &txn));
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> opening(txn, mdb_txn_abort);
  for (const std::string& name : options.tables) {
    check(mdb_dbi_open(txn, name.c_str(), options.is_read_only ? 0 : MDB_CREATE, &tables_.emplace_back()));
  }
  check(mdb_txn_commit(opening.release()));
}

std::uint64_t Environment::file_bytes() const {
  struct stat status{};
  fstat(descriptor_of(env_.get()), &status);
  return status.st_size;
}

Cursor::Cursor(MDB_cursor* cursor) : cursor_(cursor, mdb_cursor_close) {}

std::optional<Row> Cursor::move(int operation, std::string_view key) {
  MDB_val found_key = as_val(key);
  MDB_val value{};
  const int status = mdb_cursor_get(cursor_.get(), &found_key, &value, static_cast<MDB_cursor_op>(operation));
  if (status == MDB_NOTFOUND) return std::nullopt;
  check(status);
  return Row{as_view(found_key), as_view(value)};
}

std::optional<Row> Cursor::at_or_after(std::string_view key) {
  return move(key.empty() ? MDB_FIRST : MDB_SET_RANGE, key);
}

std::optional<Row> Cursor::before(std::string_view key) {
  return move(at_or_after(key) ? MDB_PREV : MDB_LAST);
}
std::optional<Row> Cursor::next() { return move(MDB_NEXT); }
std::optional<Row> Cursor::previous() { return move(MDB_PREV); }

Transaction::Transaction(std::shared_ptr<Environment> environment, Mode mode)
    : environment_(std::move(environment)), txn_(nullptr, mdb_txn_abort) {
  MDB_txn* txn = nullptr;
  check(mdb_txn_begin(environment_->env_.get(), nullptr, mode == Mode::read ? MDB_RDONLY : 0, &txn));
  txn_.reset(txn);
}

std::optional<std::string_view> Transaction::get(Table table, std::string_view key) const {
  MDB_val wanted = as_val(key);
  MDB_val value{};
  const int status = mdb_get(txn_.get(), environment_->tables_[table], &wanted, &value);
  if (status == MDB_NOTFOUND) return std::nullopt;
  check(status);
  return as_view(value);
}

Cursor Transaction::cursor(Table table) const {
  MDB_cursor* cursor = nullptr;
  check(mdb_cursor_open(txn_.get(), environment_->tables_[table], &cursor));
  return Cursor(cursor);
}

void Transaction::for_each(Table table, std::string_view prefix,
                           const std::function<void(Row)>& visit) const {
  Cursor rows = cursor(table);
  for (auto row = rows.at_or_after(prefix); row && row->key.starts_with(prefix); row = rows.next())
    visit(*row);
}

void Transaction::put(Table table, std::string_view key, std::string_view value) {
  MDB_val stored_key = as_val(key);
  MDB_val stored = as_val(value);
  check(mdb_put(txn_.get(), environment_->tables_[table], &stored_key, &stored, 0));
}

void Transaction::append(Table table, std::string_view key, std::string_view value) {
  MDB_val stored_key = as_val(key);
  MDB_val stored = as_val(value);
  check(mdb_put(txn_.get(), environment_->tables_[table], &stored_key, &stored, MDB_APPEND));
}

void Transaction::erase(Table table, std::string_view key) {
  MDB_val wanted = as_val(key);
  const int status = mdb_del(txn_.get(), environment_->tables_[table], &wanted, nullptr);
  if (status != MDB_NOTFOUND) check(status);
}

void Transaction::erase_under(Table table, std::string_view prefix) {
  std::vector<std::string> keys;
  for_each(table, prefix, [&](Row row) { keys.emplace_back(row.key); });
  for (const std::string& key : keys) erase(table, key);
}

void Transaction::clear(Table table) { check(mdb_drop(txn_.get(), environment_->tables_[table], 0)); }

void Transaction::commit() {
  const int status = mdb_txn_commit(txn_.release());
  // LMDB reports a short write, which is how a disk fills up, as EIO.
  check(status == EIO && is_disk_full(environment_->env_.get()) ? ENOSPC : status);
}

Database::Database(DatabaseOptions options)
    : options_(std::move(options)), current_(std::make_shared<Environment>(options_)) {
  discard_replacement();
  if (options_.sync != Sync::never) sync_folder_of(options_.path);
}

std::shared_ptr<Environment> Database::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

fs::path Database::replacement_path() const { return fs::path(options_.path) += ".new"; }

void Database::check_room_for_copy(const std::function<std::uint64_t()>& bytes_in_rows) const {
  const std::uint64_t room = fs::space(fs::absolute(options_.path).parent_path()).available;
  if (room >= file_bytes() + kRoomLeftForAppends) return;
  const std::uint64_t needed = bytes_in_rows() * 3 / 2 + kRoomLeftForAppends;  // pages are never quite full
  if (room >= needed) return;
  throw StorageError(
      Code::storage_full,
      fmt::format("rewriting {} needs {} MiB of free disk space, and there are {}",
                  options_.path.filename().string(), needed / kMebibyte + 1, room / kMebibyte));
}

std::shared_ptr<Environment> Database::scratch() const {
  discard_replacement();
  return std::make_shared<Environment>(DatabaseOptions{replacement_path(), options_.tables, Sync::never});
}

std::shared_ptr<Environment> Database::begin_replacement() const {
  discard_replacement();
  return std::make_shared<Environment>(DatabaseOptions{replacement_path(), options_.tables, options_.sync});
}

void Database::replace_with(std::shared_ptr<Environment> replacement) {
  const bool has_name = options_.sync != Sync::never;
  if (has_name) fs::rename(replacement_path(), options_.path);
  {
    // The old file has lost its name, so from here on nothing may be written to it, whatever else fails.
    const std::scoped_lock lock(mutex_);
    current_.swap(replacement);
  }
  if (!has_name) return;
  sync_folder_of(options_.path);
  fs::rename(lock_of(replacement_path()), lock_of(options_.path));
}

void Database::discard_replacement() const {
  std::error_code ignored;
  fs::remove(replacement_path(), ignored);
  fs::remove(lock_of(replacement_path()), ignored);
}

void copy_rows(const Transaction& from, const std::shared_ptr<Environment>& to, Table table,
               const std::function<bool(Row)>& keep) {
  Cursor cursor = from.cursor(table);
  for (auto row = cursor.at_or_after({}); row;) {
    Transaction copy(to, Transaction::Mode::write);
    for (std::size_t bytes = 0; row && bytes < kCopyCommitBytes; row = cursor.next()) {
      if (!keep(*row)) continue;
      copy.append(table, row->key, row->value);
      bytes += row->key.size() + row->value.size();
    }
    copy.commit();
  }
}

void sync_folder_of(const fs::path& file) {
  const int folder = open(fs::absolute(file).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) check(errno);
  const int status = fsync(folder) == 0 ? 0 : errno;
  close(folder);
  check(status);
}

}  // namespace respool
