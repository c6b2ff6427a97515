#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <utility>

namespace respool {

/// A queue in which every share (see share_of) takes turns, however much each has waiting.
template <class Entry>
class FairQueue {
 public:
  bool empty() const { return turns_.empty(); }
  std::size_t size() const { return size_; }
  /// How many have something waiting, and so how many go before a newcomer.
  std::size_t shares() const { return turns_.size(); }

  void push(std::string share, Entry entry) {
    auto& waiting = by_share_[share];
    if (waiting.empty()) turns_.push_back(std::move(share));
    waiting.push_back(std::move(entry));
    ++size_;
  }

  Entry pop() {
    const auto share = by_share_.find(turns_.front());
    Entry entry = std::move(share->second.front());
    share->second.pop_front();
    if (share->second.empty()) {
      by_share_.erase(share);
    } else {
      turns_.push_back(std::move(turns_.front()));
    }
    turns_.pop_front();
    --size_;
    return entry;
  }

 private:
  std::unordered_map<std::string, std::deque<Entry>> by_share_;
  std::deque<std::string> turns_;
  std::size_t size_ = 0;
};

}  // namespace respool
