#include "cli/process.h"

#include <cerrno>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/log_format.h"

namespace respool::cli {
namespace {

/// The data files are mapped into memory, so a page that cannot be read comes as a signal.
void report_unreadable_page(int /*signal*/) {
  constexpr std::string_view kText =
      "respool: a data file has been cut short, or its disk has failed. If the folder has derived.mdb, "
      "delete it, and it is made again. Otherwise log.mdb is the one: restore a backup that is whole\n";
  std::ignore = write(STDERR_FILENO, kText.data(), kText.size());
  _exit(EXIT_FAILURE);
}

}  // namespace

void prepare_process() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;  // the usual 1,024 would cap the number of clients
  setrlimit(RLIMIT_NOFILE, &files);

  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGBUS, report_unreadable_page);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("respool"));
  format_logs(LogFormat::text, LogLevel::warning);
}

StopSignal::StopSignal() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, kRestart);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

int StopSignal::wait() {
  int received = 0;
  sigwait(&signals_, &received);
  sigset_t stops = signals_;
  sigdelset(&stops, kRestart);
  if (received != kRestart) pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
  return received;
}

Result<> stop_when_unlocked(const std::filesystem::path& file) {
  const int lease = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (lease < 0) {
    const std::string cause = std::generic_category().message(errno);
    return fail(Code::invalid_argument,
                fmt::format("the lease {} cannot be opened: {}", file.string(), cause));
  }
  std::thread([lease] {
    if (flock(lease, LOCK_EX) == 0) kill(getpid(), SIGTERM);
  }).detach();
  return {};
}

const std::atomic<bool>& catch_interrupt() {
  static std::atomic<bool> is_interrupted = false;
  struct sigaction action{};
  action.sa_handler = [](int) { is_interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return is_interrupted;
}

}  // namespace respool::cli
