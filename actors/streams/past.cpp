#include "actors/streams/past.h"

#include "events/limits.h"

namespace respool {
namespace {

/// Keeps the moments that the follower lacks, after the tokens of the messages that they go on with.
class PastGatherer {
 public:
  explicit PastGatherer(const PastQuery& query) : query_(query) {}

  void add(const MomentPtr& moment) {
    if (!Follower::is_about(*moment, query_.run, query_.topics)) return;
    // A token makes its frames at once, but the follower may have stopped between them.
    if (moment->id + kSlotsPerMoment - 1 > query_.after) {
      past_.is_whole = lacked_++ < kMaxUnreadMoments;
      if (past_.is_whole) past_.moments.push_back(moment);
    } else if (moment->topic == Topic::token && query_.needs_context) {
      past_.moments.push_back(moment);
    } else if (moment->topic == Topic::answer) {
      std::erase_if(past_.moments, [&](const MomentPtr& token) {
        return token->scene->message_id == moment->scene->message_id;
      });
    } else if (moment->topic == Topic::run_ended && moment->scene->conclusion.has_begun) {
      past_.moments.clear();
    }
  }

  bool is_full() const { return !past_.is_whole; }
  Past take() { return std::move(past_); }

 private:
  const PastQuery& query_;
  Past past_;
  std::size_t lacked_ = 0;
};

}  // namespace

Result<Past> read_past(const StreamReader<Thread>& log, Narrator& narrator, const PastQuery& query) {
  return log.read([&](StreamState<Thread> stream, const std::vector<Record>& records) {
    Thread& thread = stream.state;
    if (thread.exists && thread.stream_position >= query.from) throw DecodeError("the snapshot is too new");
    PastGatherer gatherer(query);
    for (const Record& record : records) {
      if (thread.stream_position >= query.through || gatherer.is_full()) break;
      bool is_restated = record.version.is_rebase();  // then it was told under other ids
      for_each_event(record, [&](const EncodedEvent& encoded) {
        const ThreadEvent event = fold_event(stream, encoded);
        const std::uint64_t position = thread.stream_position;
        if (std::holds_alternative<StreamAdvanced>(event)) is_restated = false;
        if (is_restated || position < query.from || position > query.through) return;
        for (const MomentPtr& moment : narrator.tell(thread, event, query.topics)) gatherer.add(moment);
      });
    }
    return gatherer.take();
  });
}

}  // namespace respool
