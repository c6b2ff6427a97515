#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "events/event_codec.h"
#include "events/limits.h"
#include "events/thread_events.h"

namespace respool {
namespace {

std::vector<Blob> numbered_blobs(std::size_t count, std::size_t first = 0) {
  std::vector<Blob> blobs;
  for (std::size_t i = first; i < first + count; ++i)
    blobs.push_back(blob_of("an element with the number " + std::to_string(i)));
  return blobs;
}

RC_GTEST_PROP(List, SplicesAsAVectorDoesAndLeavesEarlierVersionsAlone, ()) {
  std::vector<std::pair<List, std::vector<Blob>>> versions = {{}};
  for (std::size_t edit = 0; edit < 60; ++edit) {
    auto [list, plain] = versions.back();
    const auto at =
        *rc::gen::oneOf(rc::gen::just(plain.size()), rc::gen::inRange<std::size_t>(0, plain.size() + 1));
    const auto end = std::min(plain.size(), at + *rc::gen::inRange<std::size_t>(0, 6));
    const auto inserted = numbered_blobs(*rc::gen::inRange<std::size_t>(0, 30), edit * 100);
    const auto gap = plain.erase(plain.begin() + std::ptrdiff_t(at), plain.begin() + std::ptrdiff_t(end));
    plain.insert(gap, inserted.begin(), inserted.end());
    versions.emplace_back(list.slice(0, at) + List(inserted) + list.slice(end, list.size()), plain);
  }
  for (const auto& [list, plain] : versions) {
    RC_ASSERT(list.to_vector() == plain);
    if (!plain.empty()) RC_ASSERT(list.at(plain.size() / 2) == plain[plain.size() / 2]);
  }
}

RC_GTEST_PROP(Deltas, TurnTheOldValueIntoTheNew, (const std::vector<std::vector<bool>>& values)) {
  ChannelEditor editor({});
  Channels replayed;
  for (const auto& value : values) {
    editor.set("x", Value::of(Json(value)));
    for (const Delta& delta : editor.take_deltas()) apply_delta(replayed, delta);
    RC_ASSERT(replayed.at("x").to_json() == Json(value));
  }
}

TEST(Deltas, AChangeToALargeObjectHoldsOnlyTheMemberThatChanged) {
  Json document = {{"fixed", std::string(10'000, 'x')}, {"turn", 1}};
  ChannelEditor editor({{"document", Value::of(document)}});
  document["turn"] = 2;
  editor.set("document", Value::of(document));
  EXPECT_LT(encode(editor.take_deltas()).size(), 50U);
  EXPECT_EQ(editor.find("document")->to_json(), document);
}

TEST(Codec, WritesABlobOnceAndAGrowingListAsItsGrowth) {
  const List list(numbered_blobs(1000));
  const List longer = list + List(numbered_blobs(1, 1000));
  BlobTable written;
  std::string bytes;
  Encoder out(bytes, &written);
  out.write(list);
  const std::size_t first = bytes.size();
  out.write(longer);
  out.write(list.at(7));
  EXPECT_LT(bytes.size() - first, 50U);

  BlobTable read;
  Decoder in(bytes, &read);
  EXPECT_EQ(in.read<List>().to_vector(), list.to_vector());
  EXPECT_EQ(in.read<List>().to_vector(), longer.to_vector());
  EXPECT_EQ(in.read<Blob>(), list.at(7));
}

TEST(Codec, TheBytesOfAnEventDoNotChange) {
  Record record;
  BlobTable table;
  append_event(record, ThreadEvent(RunEnded{{"r"}, RunStatus::error, Error{Code::timed_out, "late"}}),
               Time(Duration(1)), table);
  EXPECT_EQ(record.events, std::string("\x05\x02\x0b\x02r\x03\x01\x12\x04late") + '\0');
}

TEST(Codec, AMemberAddedLaterReadsAsItsDefault) {
  const EncodedEvent older{.members = "\x02r"};
  const auto ended = older.as<RunEnded>(nullptr);
  EXPECT_EQ(ended.run.text, "r");
  EXPECT_EQ(ended.status, RunStatus::success);
}

RC_GTEST_PROP(Codec, DamagedBytesAreRefusedOrReadButNeverCrash,
              (std::uint8_t kind, const std::string& members)) {
  BlobTable table;
  try {
    const auto event = EncodedEvent{kind % 16U, {}, members}.decode<ThreadEvent>(table);
    RC_ASSERT(event.index() == kind % 16U);
  } catch (const DecodeError&) {
    RC_SUCCEED("refused");
  }
}

TEST(JsonText, NumbersKeepTheirDigitsAndTheirType) {
  const std::string text = "[9007199254740993,1180591620717411303424,-1180591620717411303424,1.0,0.1,5e-324]";
  EXPECT_EQ(to_text(*parse_json(text)), text);
  EXPECT_FALSE(parse_json("1e999"));
}

TEST(JsonText, HalfASurrogatePairBecomesTheReplacementCharacter) {
  EXPECT_EQ(*parse_json(R"(["x\ud83dy", "\ud83d\ude00", "\\ud83d", "\udc00"])"),
            Json({"x\uFFFDy", "😀", "\\ud83d", "\uFFFD"}));
}

TEST(JsonText, NestingIsRefusedJustPastTheLimit) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(kMaxJsonDepth)));
  EXPECT_EQ(parse_json(nested(kMaxJsonDepth + 1)).error().code, Code::too_large);
}

TEST(JsonText, AnErrorNamesItsPlaceAndQuotesNothing) {
  const auto parsed = parse_json("{\n \"secret\": oops}");
  EXPECT_THAT(parsed.error().message, testing::HasSubstr("line 2, column 12"));
  EXPECT_THAT(parsed.error().message, testing::Not(testing::HasSubstr("secret")));
  EXPECT_FALSE(parse_json(std::string("{}\0{}", 5)));
}

RC_GTEST_PROP(JsonText, AnyBytesAreWrittenAsValidJson, (const std::string& bytes)) {
  const auto parsed = parse_json(to_text(bytes));
  RC_ASSERT(parsed.has_value());
  if (is_utf8(bytes)) RC_ASSERT(*parsed == Json(bytes));
}

TEST(Ids, ACheckpointSortsAfterTheLatestEvenIfTheClockWentBack) {
  const CheckpointId latest = Stamp::fresh().checkpoint_after({});
  EXPECT_GT(Stamp(Time(), {}).checkpoint_after(latest), latest);
}

}  // namespace
}  // namespace respool
