#include "models/workers/worker_process.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "events/msgpack.h"

namespace respool {
namespace {

using FrameSize = std::uint32_t;
constexpr int kChannelDescriptor = 3;

std::string interpreter_of(const WorkerOptions& options) {
  const bool is_path = options.python.find('/') != std::string::npos;
  if (!options.python.empty())
    return is_path ? std::filesystem::absolute(options.python).string() : options.python;
  const std::filesystem::path own = options.project / ".venv/bin/python";
  return std::filesystem::exists(own) ? own.string() : "python3";
}

/// The package that came with this program, installed or in a checkout, so that the project needs none.
std::vector<std::string> worker_program() {
  std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe");
  while (folder.has_relative_path()) {
    folder = folder.parent_path();
    for (const char* package : {"respool", "lib/respool", "clients/python/respool"}) {
      const std::filesystem::path start = folder / package / "hosting/start.py";
      if (std::error_code unreadable; std::filesystem::exists(start, unreadable)) return {start.string()};
    }
  }
  return {"-m", "respool.hosting.start"};
}

Result<std::vector<std::string>> environment_of(const WorkerOptions& options) {
  using Variables = std::map<std::string, std::string>;
  RESPOOL_TRY(own, options.environment ? options.environment() : Variables());
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) {
    if (!own.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : own) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// In a process group of its own, so that Ctrl-C reaches only the server, which then drains it.
int spawn_with_channel(pid_t& pid, std::vector<std::string>& words, std::vector<std::string>& environment,
                       int channel) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, channel, kChannelDescriptor);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, kChannelDescriptor + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

  const int error = posix_spawnp(&pid, words[0].c_str(), &files, &attributes, pointers_to(words).data(),
                                 pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::spawn(const WorkerOptions& options) {
  const std::string python = interpreter_of(options);
  const auto refusal = [&](int error) {
    return fail(Code::unavailable,
                fmt::format("cannot run {}: {}; give the project's interpreter with --python", python,
                            std::generic_category().message(error)));
  };
  RESPOOL_TRY(environment, environment_of(options));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return refusal(errno);
  std::vector<std::string> words = worker_program();
  words.insert(words.begin(), {python, "-u", "-P"});
  words.push_back(options.project.string());
  pid_t pid = 0;
  const int error = spawn_with_channel(pid, words, environment, ends[1]);
  close(ends[1]);
  if (error == 0) return std::make_unique<WorkerProcess>(pid, ends[0]);
  close(ends[0]);
  return refusal(error);
}

WorkerProcess::~WorkerProcess() {
  if (!has_ended_) end();
  close(socket_);
}

void WorkerProcess::queue(const WorkerMessage& message) {
  MsgpackWriter out;
  out.write(message);
  const std::string bytes = out.take();
  const auto size = std::bit_cast<std::array<char, sizeof(FrameSize)>>(static_cast<FrameSize>(bytes.size()));
  unsent_.append(size.data(), size.size()).append(bytes);
}

bool WorkerProcess::flush() {
  while (sent_ < unsent_.size()) {
    const ssize_t count =
        ::send(socket_, unsent_.data() + sent_, unsent_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    if (count < 0) break;  // it has gone, as `receive` will find
    sent_ += static_cast<std::size_t>(count);
  }
  unsent_.clear();
  sent_ = 0;
  return false;
}

std::optional<std::vector<WorkerMessage>> WorkerProcess::receive() try {
  static thread_local std::array<char, 262144> buffer;
  const ssize_t count = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  if (count > 0) unread_.append(buffer.data(), static_cast<std::size_t>(count));
  std::vector<WorkerMessage> messages;
  std::string_view rest = unread_;
  for (FrameSize size = 0; rest.size() >= sizeof size; rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    if (rest.size() - sizeof size < size) break;
    MsgpackReader(rest.substr(sizeof size, size)).read(messages.emplace_back());
  }
  unread_.erase(0, unread_.size() - rest.size());
  return messages;
} catch (const DecodeError&) {
  return std::nullopt;
}

void WorkerProcess::hang_up() const { shutdown(socket_, SHUT_WR); }

std::string WorkerProcess::end(std::chrono::steady_clock::time_point deadline) {
  // It is left unreaped until its group has been killed, so that no other process can have its id.
  siginfo_t ending{};
  while (waitid(P_PID, static_cast<id_t>(pid_), &ending, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         ending.si_pid == 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  kill(-pid_, SIGKILL);
  int status = 0;
  waitpid(pid_, &status, 0);
  has_ended_ = true;
  return WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                           : fmt::format("was ended by signal {}", WTERMSIG(status));
}

}  // namespace respool
