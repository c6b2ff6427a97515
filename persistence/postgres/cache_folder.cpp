#include "persistence/postgres/cache_folder.h"

#include <fstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "persistence/database.h"
#include "persistence/verification.h"

namespace respool::postgres {
namespace {

constexpr const char* kClosedState = "closed";
constexpr const char* kEmptyingState = "emptying";

std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

bool sync_file(const std::filesystem::path& file) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_synced = fsync(descriptor) == 0;
  close(descriptor);
  return is_synced;
}

}  // namespace

CacheFolder::CacheFolder(const DataFolder& folder, std::string cluster)
    : folder_(folder), cluster_(std::move(cluster)) {
  if (folder.is_ephemeral()) return;
  const std::string note = folder.note(kClusterFile);
  const std::string path = folder.file("").parent_path().string();
  if (note.empty() && std::filesystem::exists(folder.file(kLogFile))) {
    throw StorageError(
        Code::invalid_argument,
        fmt::format("the data folder {} holds a single server's data. `respool cluster import` "
                    "moves that into a cluster; a node needs an empty folder",
                    path));
  }
  if (!note.empty() && !note.starts_with(cluster_)) {
    throw StorageError(Code::invalid_argument,
                       fmt::format("the data folder {} is the cache of a cluster in another database; check "
                                   "--cluster, or name an empty folder",
                                   path));
  }
  const std::string state = note.substr(note.find('/') + 1);
  state == kClosedState || (!state.empty() && state == boot_id()) ? mark(boot_id()) : empty();
}

CacheFolder::~CacheFolder() {
  if (!folder_.is_ephemeral() && sync_file(folder_.file(kLogFile)))
    (void)guarded([this] { mark(kClosedState); });
}

void CacheFolder::empty() const {
  if (folder_.is_ephemeral()) return;
  mark(kEmptyingState);
  for (const char* file : {kDerivedFile, kLogFile}) {
    for (const char* ending : {"", "-lock", ".new", ".new-lock"})
      std::filesystem::remove(folder_.file(file) += ending);
  }
  mark(boot_id());
}

void CacheFolder::mark(const std::string& state) const {
  folder_.set_note(kClusterFile, cluster_ + "/" + state);
}

}  // namespace respool::postgres
