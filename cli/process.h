#pragma once

#include <atomic>
#include <csignal>
#include <filesystem>

#include "events/error.h"

namespace respool::cli {

/// Allows as many open files as the system does, ignores SIGPIPE, and logs warnings and errors to standard
/// error.
void prepare_process();

/// Holds SIGINT, SIGTERM and kRestart back for `wait`. Make it before any other thread starts.
class StopSignal {
 public:
  static constexpr int kRestart = SIGUSR1;

  StopSignal();
  /// Returns the first of them. Unless that is kRestart, a second one ends the process at once.
  int wait();

 private:
  sigset_t signals_{};
};

/// Sends this process SIGTERM once no other holds a shared `flock` on `file`, and keeps newcomers from taking
/// one until it has exited. The kernel drops a killed process's lock, so no server is left without users.
/// Call it after making the StopSignal.
Result<> stop_when_unlocked(const std::filesystem::path& file);

/// From now on the first SIGINT or SIGTERM only sets the flag that this returns.
const std::atomic<bool>& catch_interrupt();

}  // namespace respool::cli
