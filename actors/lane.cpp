#include "actors/lane.h"

namespace respool {
namespace {

constexpr std::size_t kChatsPerExtraction = 7;

}  // namespace

void Lane::push(Work work) {
  capacity_ = work.capacity;
  FairQueue<Work>& queue = work.priority == Priority::chat ? chat_ : extraction_;
  std::string share = work.share;
  queue.push(std::move(share), std::move(work));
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
