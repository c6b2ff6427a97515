#include "http/parser.h"

#include <gmock/gmock.h>

namespace respool::http {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// Feeds `pieces` as a connection does, and returns the message if the last piece completed it.
std::optional<Incoming> parse(const std::vector<std::string_view>& pieces) {
  Parser<Direction::request> parser;
  std::string unused;
  for (const auto piece : pieces) {
    unused += piece;
    std::string_view input = unused;
    if (parser.has_head() || parser.read_head(input).value()) parser.read_body(input).value();
    unused = std::string(input);
  }
  if (!parser.is_complete() || !unused.empty()) return std::nullopt;
  return parser.message();
}

TEST(ParserTest, ReadsTheSameWhereverTheBytesAreCut) {
  const std::string_view bytes =
      "POST /a HTTP/1.1\r\nX-One: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2;note=x\r\nhe\r\n3\r\nllo\r\n0\r\nX-Api-Key: late\r\n\r\n";
  for (std::size_t first = 0; first < bytes.size(); ++first) {
    for (std::size_t second = first; second < bytes.size(); ++second) {
      const auto message =
          parse({bytes.substr(0, first), bytes.substr(first, second - first), bytes.substr(second)});
      ASSERT_TRUE(message) << first << " " << second;
      ASSERT_EQ(message->body, "hello");
      ASSERT_THAT(message->headers, ElementsAre(Pair("x-one", "1"), Pair("transfer-encoding", "chunked")));
    }
  }
}

TEST(TargetTest, DecodesEachSegmentAndField) {
  Request request;
  ASSERT_TRUE(decode_target("/a%2Fb//c+[d]?x=1+2%26&&flag&x=a=b", request));
  EXPECT_THAT(request.path, ElementsAre("a/b", "", "c+[d]"));
  EXPECT_THAT(request.query, ElementsAre(Pair("x", "1 2&"), Pair("flag", ""), Pair("x", "a=b")));
}

TEST(TargetTest, EveryByteSurvivesEncoding) {
  std::string text;
  for (int byte = 0; byte < 256; ++byte) text += static_cast<char>(byte);
  Request request;
  ASSERT_TRUE(decode_target("/" + url_encode(text) + "?q=" + url_encode(text), request));
  EXPECT_THAT(request.path, ElementsAre(text));
  EXPECT_EQ(find(request.query, "q"), text);
}

}  // namespace
}  // namespace respool::http
