#pragma once

#include "actors/assistants.h"
#include "actors/crons/crons.h"
#include "actors/facts/facts.h"
#include "actors/jobs/jobs.h"
#include "actors/letter.h"
#include "actors/metrics.h"
#include "actors/options.h"
#include "actors/replay/replays.h"
#include "actors/store/store.h"
#include "actors/threads.h"

namespace respool {

struct Services;
class Cluster;
class Upkeep;

struct ThreadAddress {
  ThreadId id;
  std::string space;
  std::string user;  // if set, whatever is sent here is this user's, and cannot name another
  ClearancePtr clearance;
};

/// Makes `user`, unless it is empty, the "user_id" of a config or of metadata. Fails with `forbidden` if that
/// names somebody else.
Result<> bind_user(Json& object, const std::string& user);

struct NamespaceAddress {
  Labels labels;
  std::string space;
};

/// What runs and jobs may call outside the process, with no address or key.
struct OutsideServices {
  std::map<std::string, std::string> models;  // the service's own name for each
  Names tools;
  std::optional<std::string> embedding_model;  // unless there is none or it runs here
};

/// Respool in a process: the actors, their storage and their workers, behind plain C++. Any thread may
/// call it. Callbacks come exactly once, from its own threads or within the call that is refused, and must
/// not block. Destroying it leaves unfinished runs in the log, to go on when the folder is next opened.
class Engine {
 public:
  static Result<std::unique_ptr<Engine>> open(EngineOptions options);
  ~Engine();

  /// Sends a command of graph/commands.h or graph/queries.h to a ThreadAddress, or ReadRecords to any
  /// kind of address. Success means that what it changed is on disk.
  template <class Address, class Command>
  void send(const Address& address, Command command, Callback<typename Command::Reply> done) {
    auto stream = stream_of(address);
    if (!stream) return done(fail(stream.error()));
    Result<> bound;
    if constexpr (std::is_same_v<Command, StartRun>) bound = bind_user(command.configurable, address.user);
    if constexpr (std::is_same_v<Command, CreateThread> || std::is_same_v<Command, PatchThread>)
      bound = bind_user(command.metadata, address.user);
    if (!bound) return done(fail(bound.error()));
    if constexpr (std::is_same_v<Command, StartRun>) {
      command.clearance = address.clearance;
      assistants().start_run(std::move(*stream), std::move(command), std::move(done));
    } else {
      std::string sender = share_of(stream->space, {}, stream->name);
      ClearancePtr clearance;
      if constexpr (requires { address.clearance; }) clearance = address.clearance;
      deliver(make_letter(std::move(*stream), std::move(sender), std::move(command), std::move(done),
                          std::move(clearance)));
    }
  }

  /// The same, waiting for the reply. Not for use in a callback or a node.
  template <class Address, class Command>
  Result<typename Command::Reply> ask(const Address& address, Command command) {
    return wait_for<typename Command::Reply>(
        [&](auto done) { send(address, std::move(command), std::move(done)); });
  }

  /// Runs a graph on a thread, waits, and returns its output, with "__interrupt__" if it has paused.
  Result<Json> invoke(const std::string& thread, StartRun run);

  /// Long-term memory.
  Store& store();
  /// Extraction, and the other work that a model does on long-term memory.
  Jobs& jobs();
  /// Facts about users, kept current.
  Facts& facts();
  /// Finding runs, and reading, replaying, forking and exporting threads.
  Replays& replays();

  /// Searching, counting, pruning and cancelling across threads.
  Threads& threads();
  Assistants& assistants();
  Crons& crons();
  /// Erasure, compaction, checks and backups; see actors/upkeep/upkeep.h.
  Upkeep& upkeep();
  /// Null on a single node. It serves nothing until it has joined; see actors/cluster/cluster.h.
  Cluster* cluster() const;

  /// The threads that hold checkpoints of a client's `runs`, or all of them if none are given.
  void list_threads(std::string space, std::optional<std::vector<RunId>> runs,
                    Callback<std::vector<ThreadId>> done);
  /// Gives `target` every checkpoint of `source`. Does nothing if there is no `source`.
  void copy_thread(const ThreadAddress& source, ThreadId target, Callback<> done);

  /// Refuses new runs from now on, and blocks until those that it has accepted have ended or `deadline`
  /// passes. A cluster's node hands its shards over meanwhile.
  void drain(std::chrono::steady_clock::time_point deadline);
  bool is_draining() const;

  Stats stats() const;
  Metrics& metrics();
  OutsideServices outside_services() const;
  const GraphSet& graphs() const;
  /// Null unless a project is hosted.
  Workers* python() const;
  /// See DataFolder::note_address.
  void note_address(std::string_view url) const;

 private:
  explicit Engine(std::unique_ptr<Services> services);

  static Result<StreamKey> stream_of(const ThreadAddress& address);
  static Result<StreamKey> stream_of(const NamespaceAddress& address);
  static Result<StreamKey> stream_of(const CronAddress& address);
  void deliver(LetterPtr letter);

  std::unique_ptr<Services> services_;
};

}  // namespace respool
