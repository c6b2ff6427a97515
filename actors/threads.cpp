#include "actors/threads.h"

#include <atomic>

#include "actors/each.h"
#include "actors/gathering.h"
#include "actors/services.h"

namespace respool {
namespace {

template <class Command>
void tell_thread(Services& services, const std::string& space, const ThreadId& id, Command command,
                 Callback<typename Command::Reply> done, const ClearancePtr& clearance = nullptr) {
  services.gateway.deliver(
      make_letter({space, StreamKind::thread, id.text}, {}, std::move(command), std::move(done), clearance));
}

/// A thread that has just been deleted, or is damaged, must not fail a search for the others.
template <class T>
bool is_left_out(const Result<T>& reply) {
  return !reply && (reply.error().code == Code::not_found || reply.error().code == Code::corrupt_data);
}

/// Asks the index's candidates, in order and in ever longer rounds, until the page is full.
class ValueSearch : public std::enable_shared_from_this<ValueSearch> {
 public:
  ValueSearch(Services& services, ThreadQuery query, Callback<std::vector<ThreadId>> done)
      : services_(services), query_(std::move(query)), reply_(std::move(done)) {}

  void take_round(std::size_t reach) {
    ThreadQuery candidates = query_;
    candidates.offset = 0;
    candidates.limit = reach;
    services_.read_rows<std::vector<ThreadId>>(
        StreamKind::thread, [candidates](const Transaction& txn) { return find_threads(txn, candidates); },
        [self = shared_from_this(), reach](Result<std::vector<ThreadId>> ids) {
          ids ? self->ask(std::move(*ids), reach) : self->reply_(std::move(ids));
        });
  }

 private:
  void ask(std::vector<ThreadId> ids, std::size_t reach) {
    const bool is_last = ids.size() < reach;
    std::erase_if(ids, [this](const ThreadId& id) { return !asked_.insert(id).second; });
    round_ = std::move(ids);
    const auto ask_one = [this](std::size_t index, const Callback<>& done) {
      tell_thread(services_, query_.space, round_[index], HasValues{query_.values},
                  [this, index, done](Result<bool> has) {
                    if (is_left_out(has)) has = false;
                    if (has && !*has) round_[index] = {};
                    done(has.map([](bool /*has*/) {}));
                  });
    };
    for_each_index(round_.size(), kStreamsAtOnce, ask_one,
                   [self = shared_from_this(), reach, is_last](const Result<>& asked) {
                     asked ? self->end_round(reach, is_last) : self->reply_(fail(asked.error()));
                   });
  }

  void end_round(std::size_t reach, bool is_last) {
    for (ThreadId& id : round_) {
      if (id && matches_++ >= query_.offset && page_.size() < query_.limit) page_.push_back(std::move(id));
    }
    is_last || page_.size() == query_.limit ? reply_(std::move(page_)) : take_round(4 * reach);
  }

  Services& services_;
  ThreadQuery query_;
  Reply<std::vector<ThreadId>> reply_;
  std::set<ThreadId> asked_;
  std::vector<ThreadId> round_;  // those that do not match are emptied
  std::size_t matches_ = 0;
  std::vector<ThreadId> page_;
};

}  // namespace

void Threads::find(ThreadQuery query, Callback<std::vector<ThreadId>> done) {
  if (!query.values.empty()) {
    const std::size_t reach = query.offset + query.limit;
    return std::make_shared<ValueSearch>(services_, std::move(query), std::move(done))->take_round(reach);
  }
  services_.read_rows<std::vector<ThreadId>>(
      StreamKind::thread,
      [query = std::move(query)](const Transaction& txn) { return find_threads(txn, query); },
      std::move(done));
}

void Threads::search(ThreadQuery query, GetThread view, Callback<JsonText> done) {
  const auto gather = [this, space = query.space, clearance = query.clearance, view,
                       reply = Reply<JsonText>(std::move(done))](const Result<std::vector<ThreadId>>& ids) {
    if (!ids) return reply(fail(ids.error()));
    const auto gathering = std::make_shared<Gathering>(ids->size(), reply);
    for (std::size_t i = 0; i < ids->size(); ++i) {
      tell_thread(
          services_, space, (*ids)[i], view,
          [gathering, i](Result<JsonText> thread) {
            gathering->set(i, is_left_out(thread) ? "" : std::move(thread));
          },
          clearance);
    }
  };
  find(std::move(query), gather);
}

void Threads::count(ThreadQuery query, Callback<std::uint64_t> done) {
  if (query.values.empty()) {
    return services_.read_rows<std::uint64_t>(
        StreamKind::thread,
        [query = std::move(query)](const Transaction& txn) { return count_threads(txn, query); },
        std::move(done));
  }
  query.offset = 0;
  query.limit = kEveryThread;
  find(std::move(query), [done = std::move(done)](const Result<std::vector<ThreadId>>& ids) {
    done(ids.map([](const std::vector<ThreadId>& all) -> std::uint64_t { return all.size(); }));
  });
}

void Threads::name_subject(const std::string& space, Origin origin, Callback<Origin> done) {
  if (!origin.thread || !origin.subject.empty()) return done(std::move(origin));
  const ThreadId thread = origin.thread;
  if (const auto sound = check_name("a thread's id", thread.text, kMaxIdBytes); !sound)
    return done(fail(sound.error()));
  tell_thread(services_, space, thread, GetSubject(),
              [origin = std::move(origin), done = std::move(done)](const Result<std::string>& subject) {
                if (!subject && !is_left_out(subject)) return done(fail(subject.error()));
                Origin named = origin;
                named.subject = subject.value_or("");
                done(std::move(named));
              });
}

void Threads::prune(const std::string& space, std::vector<ThreadId> ids, ExpiryStrategy strategy,
                    Callback<std::size_t> done, const ClearancePtr& clearance) {
  for (const ThreadId& id : ids) {
    if (const auto sound = check_name("a thread's id", id.text, kMaxIdBytes); !sound)
      return done(fail(sound.error()));
  }
  if (clearance) {  // nor may the crons of another's thread go
    return find({.space = space,
                 .ids = std::set(ids.begin(), ids.end()),
                 .limit = kEveryThread,
                 .clearance = clearance},
                [this, space, strategy, done = std::move(done)](Result<std::vector<ThreadId>> cleared) {
                  cleared ? prune(space, std::move(*cleared), strategy, done) : done(fail(cleared.error()));
                });
  }
  const std::size_t count = ids.size();
  const auto found = std::make_shared<std::atomic<std::size_t>>();
  const auto prune_one = [this, space, ids = std::move(ids), strategy, found](std::size_t index,
                                                                              const Callback<>& next) {
    const ThreadId& id = ids[index];
    if (strategy == ExpiryStrategy::keep_latest) {
      return tell_thread(services_, space, id, GetThread{.with_values = false},
                         [this, space, id, found, next](const Result<JsonText>& thread) {
                           if (!thread) return if_still_there<JsonText>(next)(thread);
                           ++*found;
                           tell_thread(services_, space, id, PruneThread(), next);
                         });
    }
    // The crons go first, so that a crash between the two leaves what asking again will mend.
    services_.crons.remove_all(
        {.space = space, .thread = id}, [this, space, id, found, next](const Result<>& removed) {
          if (!removed) return next(removed);
          tell_thread(services_, space, id, DeleteThread(), [found, next](const Result<>& deleted) {
            if (deleted) ++*found;
            if_still_there(next)(deleted);
          });
        });
  };
  for_each_index(count, kStreamsAtOnce, prune_one, [found, done = std::move(done)](const Result<>& pruned) {
    done(pruned.map([&] { return found->load(); }));
  });
}

void Threads::cancel_runs(const std::string& space, const CancelRuns& command, Callback<> done,
                          const ClearancePtr& clearance) {
  find({.space = space, .status = ThreadStatus::busy, .limit = kEveryThread, .clearance = clearance},
       [this, space, command, done = std::move(done)](Result<std::vector<ThreadId>> ids) {
         if (!ids) return done(fail(ids.error()));
         const std::size_t count = ids->size();
         const auto cancel = [this, space, command, ids = std::move(*ids)](std::size_t index,
                                                                           Callback<> next) {
           tell_thread(services_, space, ids[index], command, if_still_there(std::move(next)));
         };
         for_each_index(count, kStreamsAtOnce, cancel, done);
       });
}

}  // namespace respool
