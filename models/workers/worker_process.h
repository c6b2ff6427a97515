#pragma once

#include <chrono>

#include <boost/describe/class.hpp>
#include <sys/types.h>

#include "models/workers/workers.h"

namespace respool {

/// Travels either way as MessagePack, after its size in four bytes. respool/hosting/channel.py is the other
/// end, and lists the kinds.
struct WorkerMessage {
  std::string kind;
  std::uint64_t call = 0;
  std::uint64_t request = 0;  // of a note that waits for its reply
  std::vector<std::string> head;
  Blob body;
};
BOOST_DESCRIBE_STRUCT(WorkerMessage, (), (kind, call, request, head, body))

/// One Python process and the socket to it. Nothing here blocks but `end`.
class WorkerProcess {
 public:
  static Result<std::unique_ptr<WorkerProcess>> spawn(const WorkerOptions& options);
  WorkerProcess(pid_t pid, int socket) : pid_(pid), socket_(socket) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  pid_t pid() const { return pid_; }
  int socket() const { return socket_; }

  void queue(const WorkerMessage& message);
  /// Sends what it can of what is queued. Returns whether some is left.
  bool flush();
  /// The messages that have arrived whole. None once the worker has gone, or has sent nonsense.
  std::optional<std::vector<WorkerMessage>> receive();

  /// Tells the worker to exit.
  void hang_up() const;
  /// Waits until `deadline` for it to exit, then kills it and all that it started. Says how it ended.
  std::string end(std::chrono::steady_clock::time_point deadline = {});

 private:
  pid_t pid_;
  int socket_;
  bool has_ended_ = false;
  std::string unsent_;
  std::size_t sent_ = 0;
  std::string unread_;
};

}  // namespace respool
