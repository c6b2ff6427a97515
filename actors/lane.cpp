#include "actors/lane.h"

namespace respool {
namespace {

constexpr std::size_t kChatsPerExtraction = 7;

}  // namespace

void FairQueue::push(Work work) {
  auto& waiting = by_share_[work.share];
  if (waiting.empty()) turns_.push_back(work.share);
  waiting.push_back(std::move(work));
}

Work FairQueue::pop() {
  const auto share = by_share_.find(turns_.front());
  Work work = std::move(share->second.front());
  share->second.pop_front();
  if (share->second.empty()) {
    by_share_.erase(share);
  } else {
    turns_.push_back(std::move(turns_.front()));
  }
  turns_.pop_front();
  return work;
}

void Lane::push(Work work) {
  capacity_ = work.capacity;
  (work.priority == Priority::chat ? chat_ : extraction_).push(std::move(work));
}

std::optional<Work> Lane::take() {
  const bool may_extract = !extraction_.empty() && extracting_ < (capacity_ + 1) / 2;
  if (running_ >= capacity_ || (chat_.empty() && !may_extract)) return std::nullopt;
  ++running_;
  if (!chat_.empty() && (!may_extract || chats_in_a_row_ < kChatsPerExtraction)) {
    chats_in_a_row_ += may_extract ? 1 : 0;
    return chat_.pop();
  }
  chats_in_a_row_ = 0;
  ++extracting_;
  return extraction_.pop();
}

void Lane::release(Priority priority) {
  --running_;
  if (priority == Priority::extraction) --extracting_;
}

}  // namespace respool
