#include "events/sse.h"

#include <array>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace respool {
namespace {

using namespace std::string_literals;
using Events = std::vector<std::array<std::string, 3>>;  // type, data, id

Events parse(const std::vector<std::string>& pieces) {
  Events events;
  SseParser parser;
  for (const std::string& piece : pieces) {
    parser.feed(piece, [&](const SseEvent& event) {
      events.push_back({std::string(event.type), std::string(event.data), std::string(event.id)});
    });
  }
  return events;
}

TEST(Sse, JoinsDataLinesAndDropsOneLeadingSpace) {
  EXPECT_EQ(parse({"data: a\ndata:b\ndata:  c: d\ndata\n\n"}), (Events{{"message", "a\nb\n c: d\n", ""}}));
}

TEST(Sse, AcceptsEveryLineEnding) {
  for (const std::string end : {"\n", "\r", "\r\n"}) {
    EXPECT_EQ(parse({"data: a" + end + "data: b" + end + end}), (Events{{"message", "a\nb", ""}}));
  }
}

TEST(Sse, TypeLastsOneEventAndIdLastsUntilReplaced) {
  EXPECT_EQ(parse({"event: x\nid: 1\ndata: a\n\nid: 2\0\ndata: b\n\nid\ndata: c\n\n"s}),
            (Events{{"x", "a", "1"}, {"message", "b", "1"}, {"message", "c", ""}}));
}

TEST(Sse, IgnoresCommentsUnknownFieldsAndEventsWithoutData) {
  EXPECT_EQ(parse({": wait\n\n\nevent: x\n\nretry: 5\nData: no\ndata:\n\n"}), (Events{{"message", "", ""}}));
}

TEST(Sse, SkipsAByteOrderMarkOnlyAtTheStart) {
  EXPECT_EQ(parse({"\xEF", "\xBB\xBF", "data: a\n\n\uFEFFdata: b\n\n"}), (Events{{"message", "a", ""}}));
}

TEST(Sse, HoldsBackAnUnfinishedEvent) { EXPECT_EQ(parse({"data: a\n"}), Events{}); }

TEST(Sse, WhereTheStreamIsCutChangesNothing) {
  const std::vector<std::string> parts{"data: ", "data", "event:", "id: ", ":",    " ",     "x",
                                       "é",      "\n",   "\r",     "\r\n", "\n\n", "\uFEFF"};
  EXPECT_TRUE(rc::check([&] {
    std::string stream;
    for (const auto& part : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(parts)))
      stream += part;
    stream += "\ndata: last\r\n\r\n";

    std::vector<std::string> pieces;
    for (std::size_t at = 0; at < stream.size(); at += pieces.back().size()) {
      pieces.push_back(stream.substr(at, *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 6))));
    }
    const Events whole = parse({stream});
    RC_ASSERT(whole.back()[1].ends_with("last"));
    RC_ASSERT(parse(pieces) == whole);
  }));
}

}  // namespace
}  // namespace respool
