#pragma once

#include <vector>

#include "actors/reply.h"
#include "events/json_writer.h"

namespace respool {

/// Collects JSON answers that come from several places. When it is destroyed it replies with them as an
/// array, in order and less the empty ones, or with the first error.
class Gathering {
 public:
  Gathering(std::size_t count, Reply<std::string> reply) : answers_(count), reply_(std::move(reply)) {}
  Gathering(const Gathering&) = delete;
  Gathering& operator=(const Gathering&) = delete;
  ~Gathering() { reply_(joined()); }

  /// Different threads may set different answers.
  void set(std::size_t index, Result<std::string> answer) { answers_[index] = std::move(answer); }

 private:
  Result<std::string> joined() const {
    JsonWriter out;
    out.begin_array();
    for (const auto& answer : answers_) {
      if (!answer) return answer;
      if (!answer->empty()) out.raw(*answer);
    }
    return out.end_array().take();
  }

  std::vector<Result<std::string>> answers_;
  Reply<std::string> reply_;
};

}  // namespace respool
