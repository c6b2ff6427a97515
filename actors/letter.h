#pragma once

#include <variant>

#include "actors/reply.h"
#include "events/stream.h"
#include "graph/crons/cron.h"
#include "graph/queries.h"
#include "graph/restatement.h"
#include "graph/saver/calls.h"
#include "graph/saver/recorded_calls.h"
#include "memory/jobs/queue.h"

namespace respool {

/// A stream's raw records, for a thread or a namespace.
struct ReadRecords {
  using Reply = JsonText;
  std::uint64_t after = 0;  // a sequence number
  std::size_t limit = 100;
  bool waits = false;  // for a while, if there is no such record yet
};

/// Only makes sure that the stream's actor is alive and looks for work that is due.
struct Wake {
  using Reply = void;
};

/// Answered once the thread's actor holds what its snapshot left out.
struct LoadPast {
  using Reply = void;
};
inline bool needs_past(const Thread& /*thread*/, const LoadPast& /*command*/) { return true; }

template <class Command>
struct Asked {
  Command command;
  Reply<typename Command::Reply> reply;
};

template <class... Commands>
using AskedOneOf = std::variant<Asked<Commands>...>;

/// A command on its way through the gateway actor to the owner of a stream.
struct Letter {
  StreamKey to;
  /// Whose share of the server it counts against. Empty for our own letters, which finish work that has
  /// been admitted already and so are never refused.
  std::string sender;
  AskedOneOf<PutCheckpoint, PutWrites, SaveTogether, ReadCheckpoints, ListCheckpoints, ReadDeltaHistory,
             RecordCall, ListCalls, PruneThread, DeleteRuns, GetWholeThread, CopyThread, ImportThread,
             CreateThread, DeleteThread, UpdateState, StartRun, JoinRun, Follow, CancelRun, CancelRuns,
             PatchThread, HasValues, SetCron, DeleteCron, GetThread, GetState, GetHistory, GetTree,
             InspectCheckpoint, GetEffect, GetRun, ListRuns, WriteItems, RefreshItems, EraseItems, QueueJob,
             TakeBackJob, ReadRecords, LoadPast, Wake, GetSubject>
      content;
  ClearancePtr clearance;  // which the stream's actor checks before anything else
  std::chrono::steady_clock::time_point sent_at = std::chrono::steady_clock::now();
  /// Of one that another node has forwarded: returns it unopened, if the stream is not served here after all.
  std::function<void()> send_back;

  bool starts_run() const { return std::holds_alternative<Asked<StartRun>>(content); }

  void refuse(const Error& error) const {
    std::visit([&](const auto& asked) { asked.reply(fail(error)); }, content);
  }
};

using LetterPtr = std::shared_ptr<Letter>;

template <class Command>
LetterPtr make_letter(StreamKey to, std::string sender, Command command,
                      Callback<typename Command::Reply> done, ClearancePtr clearance = nullptr) {
  Asked<Command> asked{std::move(command), Reply<typename Command::Reply>(std::move(done))};
  return std::make_shared<Letter>(
      Letter{std::move(to), std::move(sender), std::move(asked), std::move(clearance)});
}

/// Begins the name of a space that is one end user's own.
inline constexpr char kUserSpaceMark = '@';

/// Fairness goes by end user, and by stream where none is known.
inline std::string share_of(const std::string& space, const std::string& subject, const std::string& stream) {
  if (space.starts_with(kUserSpaceMark)) return space;
  return space + (subject.empty() ? "\n\n" + stream : "\n" + subject);
}
inline bool is_share_of_user(const std::string& share) { return share.find("\n\n") == std::string::npos; }

}  // namespace respool
