#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "events/blob.h"
#include "events/json.h"
#include "events/time.h"

namespace respool {

struct WorkerOptions {
  std::filesystem::path project;  // the folder of langgraph.json
  std::string python;             // empty for the project's .venv, or else python3
  std::size_t count = 1;
  bool reloads = false;                       // when a source file of the project changes
  Duration lease = std::chrono::seconds(30);  // a worker that is silent for this long is killed
  /// Variables laid over the server's own. It is asked for each new worker, so that a reload sees changes.
  std::function<Result<std::map<std::string, std::string>>()> environment;
};

struct WorkerReply {
  int status = 200;  // as in HTTP
  std::string body;
};

/// Something that a worker says or asks.
struct WorkerNote {
  std::vector<std::string> head;
  Blob body;
  /// Set if the worker waits for an answer. Any thread may call it; if none does, the worker gets 409.
  std::function<void(WorkerReply)> reply;
};

/// What has come of a call since last time.
struct WorkerNews {
  std::vector<WorkerNote> notes;
  /// JSON, with the last news. The error is `worker_lost` if the worker died or its lease ran out.
  std::optional<Result<std::string>> outcome;
};

struct WorkerCall {
  std::string method;
  std::string body;          // JSON
  std::size_t affinity = 0;  // calls with the same go to the same worker, unless it has more than its share
  std::stop_token cancellation;  // after which there is no more news
  std::function<void(WorkerNews)> on_news;
};

/// The Python processes that run a project, each on one connection that carries any number of calls. One that
/// dies is replaced. Any thread may call it. Callbacks come from its one thread, and must not block.
class Workers {
 public:
  /// Returns once a worker has imported the project. If that fails, the error holds the traceback.
  static Result<std::shared_ptr<Workers>> start(WorkerOptions options);
  virtual ~Workers() = default;

  /// What that worker said of the project: {"graphs": {name: ...}, ...}.
  virtual const Json& description() const = 0;
  virtual std::size_t count() const = 0;

  /// Waits for a live worker if need be.
  virtual void submit(WorkerCall call) = 0;
  /// The same for a call that only answers and may be repeated, as it is if its worker is lost.
  void call_text(std::string method, std::string body, Callback<std::string> done);
  void call(std::string method, const Json& body, Callback<Json> done);

  /// Takes the workers' requests of the server's routes, whose head is the space, the method and the target.
  /// They wait until this is called.
  virtual void serve(std::function<void(WorkerNote)> handler) = 0;

  /// Ends the workers, and lets go of every callback.
  virtual void stop() = 0;
};

}  // namespace respool
