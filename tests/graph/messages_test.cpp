#include "graph/messages.h"

#include <random>

#include <gmock/gmock.h>

namespace respool {
namespace {

/// A conversation whose ids are numbers, beside the plain vector that it must equal.
class LongConversation : public testing::Test {
 protected:
  static Blob message(std::size_t id, std::string_view type, std::size_t version = 0) {
    Stamp stamp(Time(), {});
    const Json given = {{"id", std::to_string(id)}, {"type", type}, {"content", std::to_string(version)}};
    return to_messages(given, stamp)->at(0);
  }

  void write(const std::vector<Blob>& written) {
    ASSERT_TRUE(add_messages(state_, "messages", List(written)));
  }

  void append(std::size_t count) {
    std::vector<Blob> written;
    written.reserve(count);
    for (std::size_t i = 0; i < count; ++i) written.push_back(message(next_id_++, "human"));
    plain_.insert(plain_.end(), written.begin(), written.end());
    write(written);
  }

  std::size_t id_at(std::size_t at) const { return std::stoul(json_of(plain_[at])["id"].get<std::string>()); }
  List list() const { return state_.find("messages")->list; }

  ChannelEditor state_{{{"messages", Value::of(List())}}};
  std::vector<Blob> plain_;
  std::size_t next_id_ = 0;
};

TEST_F(LongConversation, IsEditedByIdWhereverTheMessageStands) {
  std::mt19937 chance(1);
  append(3000);
  for (std::size_t version = 1; version <= 20; ++version) {
    for (const std::size_t count : {1, 2, 20, 300}) {
      std::vector<Blob> edits;
      while (edits.size() < count) {
        const std::size_t at = chance() % plain_.size();
        edits.push_back(plain_[at] = message(id_at(at), "ai", version));
      }
      write(edits);
      const std::size_t gone = chance() % plain_.size();
      write({message(id_at(gone), "remove")});
      plain_.erase(plain_.begin() + static_cast<std::ptrdiff_t>(gone));
      append(count % 7);
    }
    ASSERT_TRUE(list().to_vector() == plain_);
  }
}

TEST_F(LongConversation, IsHardlyReadToFindThatAnIdIsNew) {
  append(20'000);
  const std::array<std::string_view, 1> ids{R"("new")"};
  std::size_t read = 0;
  for (const auto& [at, stretch] : list().stretches_with(ids, quoted_id)) read += stretch.size();
  EXPECT_LE(read, 1024U);
}

}  // namespace
}  // namespace respool
