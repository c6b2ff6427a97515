#pragma once

#include "events/recording.h"
#include "graph/run/host.h"

namespace respool {

/// Answers a fork's tool calls and `once` actions with what the same ones gave on the thread itself.
class RecordedActions {
 public:
  /// The fork begins at the event with the index `fork`. `recording` must outlive this.
  RecordedActions(const Recording& recording, std::size_t fork);

  /// The next result after the fork, or else the last one. A tool call is the same only with the same
  /// arguments; one that was never made fails with `forbidden`.
  Result<Answer> answer(const OutsideCall& call);

 private:
  struct Results {
    std::vector<const Effect*> all;
    std::size_t next = 0;
  };

  std::map<std::string, Results> by_action_;
};

}  // namespace respool
