// A library for LD_PRELOAD that gives a server a disk that fills up and loses power. disk.py drives it,
// through two files in the folder $FAULTY_DISK: it sets `Controls`, and reads a trace of what has not been
// synced.

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

namespace {

namespace fs = std::filesystem;

struct Controls {
  std::atomic<std::int64_t> calls_until_cut;  // negative for never
  std::atomic<std::int64_t> free_bytes;       // negative for those of the real disk
  std::atomic<std::int64_t> is_quota;         // statvfs does not show a quota
  std::atomic<std::int64_t> never_syncs;
  std::atomic<std::int64_t> fails_synced_writes;  // such as that of LMDB's meta page
};

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

fs::path own_file(const std::string& name) { return fs::path(std::getenv("FAULTY_DISK")) / name; }

Controls& controls() {
  static void* const mapped = mmap(nullptr, sizeof(Controls), PROT_READ | PROT_WRITE, MAP_SHARED,
                                   open(own_file("controls").c_str(), O_RDWR | O_CLOEXEC), 0);
  return *static_cast<Controls*>(mapped);
}

void trace(const std::string& line, const std::string& bytes = {}) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const int file = open(own_file("trace").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const std::string entry = line + '\n' + bytes;
  if (write(file, entry.data(), entry.size()) != std::ssize(entry)) std::abort();
}

void maybe_cut_power() {
  if (controls().calls_until_cut <= 0) return;
  if (--controls().calls_until_cut <= 0) std::raise(SIGKILL);
}

bool is_database(const fs::path& file) {
  return file.extension() == ".mdb" || file.stem().extension() == ".mdb";
}

fs::path link_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

struct stat status_of(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return status;
}

bool writes_database(int descriptor) {
  const fs::path file = fs::read_symlink(link_of(descriptor));
  return is_database(file) && !file.string().ends_with("-lock");
}

/// Notes what a write is about to replace. False, with errno set, if there is no room for it.
bool admit_write(int descriptor, off_t offset, std::size_t size) {
  maybe_cut_power();
  const struct stat status = status_of(descriptor);
  const std::int64_t growth = offset + static_cast<off_t>(size) - status.st_size;
  if (growth > 0 && controls().free_bytes >= 0) {
    errno = controls().is_quota != 0 ? EDQUOT : ENOSPC;
    if (growth > controls().free_bytes) return false;
    controls().free_bytes -= growth;
  }
  if ((fcntl(descriptor, F_GETFL) & O_DSYNC) != 0) {
    errno = EIO;
    return controls().fails_synced_writes == 0;
  }
  std::string old(size, '\0');
  std::ifstream(link_of(descriptor)).seekg(offset).read(old.data(), std::ssize(old));
  trace("write " + std::to_string(status.st_ino) + ' ' + std::to_string(offset) + ' ' + std::to_string(size),
        old);
  return true;
}

int traced_sync(const char* name, int descriptor) {
  maybe_cut_power();
  const int result = real<int(int)>(name)(descriptor);
  const struct stat status = status_of(descriptor);
  if (result == 0)
    trace((S_ISDIR(status.st_mode) ? "sync_folder " : "sync ") + std::to_string(status.st_ino));
  maybe_cut_power();
  return result;
}

int with_free_bytes(int result, struct statvfs* disk) {
  const std::int64_t free_bytes = controls().free_bytes;
  if (result == 0 && free_bytes >= 0 && controls().is_quota == 0)
    disk->f_bavail = disk->f_bfree = static_cast<std::uint64_t>(free_bytes) / disk->f_frsize;
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names
extern "C" {

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  if (writes_database(descriptor) && !admit_write(descriptor, offset, size)) return -1;
  return real<decltype(pwrite)>("pwrite")(descriptor, bytes, size, offset);
}

ssize_t writev(int descriptor, const iovec* parts, int count) {
  std::size_t size = 0;
  for (int i = 0; i < count; ++i) size += parts[i].iov_len;
  if (writes_database(descriptor) && !admit_write(descriptor, lseek(descriptor, 0, SEEK_CUR), size))
    return -1;
  return real<decltype(writev)>("writev")(descriptor, parts, count);
}

int fdatasync(int descriptor) { return traced_sync("fdatasync", descriptor); }
int fsync(int descriptor) { return traced_sync("fsync", descriptor); }

/// The file that is replaced keeps a name here, in case the power cut undoes this.
int rename(const char* from, const char* to) noexcept {
  static std::atomic<int> renames = 0;
  maybe_cut_power();
  if (fs::path(to).extension() == ".mdb" && fs::exists(to)) {
    const std::string kept = "replaced-" + std::to_string(++renames);
    fs::create_hard_link(to, own_file(kept));
    trace("rename " + kept + ' ' + fs::path(from).filename().string() + ' ' +
          fs::path(to).filename().string());
  }
  return real<int(const char*, const char*)>("rename")(from, to);
}

int statvfs(const char* path, struct statvfs* disk) noexcept {
  return with_free_bytes(real<int(const char*, struct statvfs*)>("statvfs")(path, disk), disk);
}

int fstatvfs(int descriptor, struct statvfs* disk) noexcept {
  return with_free_bytes(real<int(int, struct statvfs*)>("fstatvfs")(descriptor, disk), disk);
}

int mdb_env_open(void* environment, const char* path, unsigned flags, mode_t mode) {
  constexpr unsigned kNoSync = 0x10000;  // MDB_NOSYNC
  if (controls().never_syncs != 0) flags |= kNoSync;
  return real<decltype(mdb_env_open)>("mdb_env_open")(environment, path, flags, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
