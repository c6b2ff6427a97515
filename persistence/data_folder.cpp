#include "persistence/data_folder.h"

#include <cstring>
#include <fstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "persistence/database.h"

namespace respool {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(Code code, const fs::path& folder, std::string_view problem) {
  throw StorageError(code, fmt::format("the data folder {} {}", folder.string(), problem));
}

void create(const fs::path& folder) {
  if (!fs::create_directories(folder)) return;
  fs::permissions(folder, fs::perms::owner_all);
  sync_folder_of(fs::canonical(folder));
}

void write_word(const fs::path& file, std::string_view word) {
  const fs::path draft = fs::path(file) += ".new";
  const std::string text = fmt::format("{}\n", word);
  const int out = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_SYNC, 0600);
  const bool written = write(out, text.data(), text.size()) == std::ssize(text);
  close(out);
  if (!written) refuse(Code::storage_failed, file.parent_path(), "cannot be written to");
  fs::rename(draft, file);
}

[[noreturn]] void refuse_locked(const fs::path& folder) {
  std::string address;
  std::ifstream(folder / "LOCK") >> address;
  refuse(Code::unavailable, folder,
         address.empty() ? "is in use by another process" : "is in use by the server at " + address);
}

}  // namespace

void check_format(const fs::path& folder) {
  int version = 0;
  std::ifstream(folder / "FORMAT") >> version;
  if (version < 1) refuse(Code::corrupt_data, folder, "has a FORMAT file that holds no version number");
  if (version > kFormatVersion) {
    refuse(Code::invalid_argument, folder,
           fmt::format("has format {}, and this Respool reads up to format {}; use a newer Respool", version,
                       kFormatVersion));
  }
}

Result<std::unique_ptr<DataFolder>> DataFolder::open(const fs::path& path) {
  return guarded([&] {
    create(path);
    // LMDB would let several processes write in turn, and its own lock file must not be touched.
    const int lock = ::open((path / "LOCK").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
      refuse(Code::storage_failed, path, fmt::format("cannot be opened: {}", std::strerror(errno)));
    std::unique_ptr<DataFolder> folder(new DataFolder((fs::absolute(path) / "").string(), lock));
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) refuse_locked(path);
    folder->note_address("");
    fs::exists(path / "FORMAT") ? check_format(path)
                                : write_word(path / "FORMAT", std::to_string(kFormatVersion));
    return folder;
  });
}

std::unique_ptr<DataFolder> DataFolder::ephemeral() {
  const fs::path prefix = fs::temp_directory_path() / fmt::format("respool-{}-", Stamp::fresh().uuid());
  return std::unique_ptr<DataFolder>(new DataFolder(prefix.string(), -1));
}

DataFolder::~DataFolder() {
  if (!is_ephemeral()) close(lock_);
}

std::string DataFolder::note(std::string_view name) const {
  std::string word;
  std::ifstream(file(name)) >> word;
  return word;
}

void DataFolder::set_note(std::string_view name, std::string_view word) const {
  write_word(file(name), word);
  sync_folder_of(file(name));
}

void DataFolder::note_address(std::string_view url) const {
  if (!is_ephemeral()) std::ofstream(file("LOCK")) << url;
}

}  // namespace respool
