// The parsers of what comes over a socket.

#include <array>

#include <sodium.h>

#include "actors/cluster/letter_codec.h"
#include "events/codec.h"
#include "events/sse.h"
#include "gateway/access/tokens.h"
#include "gateway/mem0/filters.h"
#include "http/parser.h"
#include "memory/facts/fact_filter.h"
#include "models/chat_reader.h"
#include "tests/fuzz/targets/target.h"

namespace respool::fuzz {
namespace {

using namespace std::string_literals;

/// Gives `read` the input in pieces of `size` bytes, until it returns false.
template <class Read>
void in_pieces(std::string_view input, std::size_t size, Read read) {
  for (std::size_t at = 0; at < input.size(); at += size)
    if (!read(input.substr(at, size))) return;
}

/// What `read(input, piece_size)` gives, which must not depend on where the network cuts the bytes.
template <class Read>
auto however_cut(std::string_view input, Read read) {
  auto whole = read(input, input.size());
  require(read(input, 1 + (input.size() % 7)) == whole, "it does not matter where the bytes are cut");
  return whole;
}

std::vector<std::string> events_in(std::string_view input, std::size_t piece_size) {
  std::vector<std::string> fields;
  SseParser parser;
  in_pieces(input, piece_size, [&](std::string_view piece) {
    parser.feed(piece, [&](const SseEvent& event) {
      for (const std::string_view field : {event.type, event.data, event.id}) fields.emplace_back(field);
    });
    return true;
  });
  return fields;
}

bool sse(std::string_view input) { return !however_cut(input, events_in).empty(); }

/// Empty if it is refused.
std::string answer_in(std::string_view input, std::size_t piece_size) {
  ChatReader reader([](const Json& chunk) { require(chunk.is_object(), "a chunk is an object"); });
  bool is_good = true;
  in_pieces(input, piece_size, [&](std::string_view piece) {
    is_good = reader.read(piece).has_value();
    return is_good && !reader.has_everything();
  });
  if (!is_good || !reader.finish()) return "";
  Json message = reader.take_message();
  for (const char* calls : {"tool_calls", "invalid_tool_calls"}) {
    for (Json& call : message[calls]) call.erase("id");  // one that is missing is made up at random
  }
  return to_text(message);
}

bool model_stream(std::string_view input) { return !however_cut(input, answer_in).empty(); }

/// The target and body of the first request, if it is whole and well formed.
std::optional<std::string> request_in(std::string_view input, std::size_t piece_size) {
  http::Parser<http::Direction::request> parser;
  std::string held;
  in_pieces(input, piece_size, [&](std::string_view piece) {
    std::string_view rest = held += piece;
    Result<bool> is_done = parser.has_head() ? true : parser.read_head(rest);
    if (is_done.value_or(false)) is_done = parser.read_body(rest);
    held = std::string(rest);
    return !is_done.value_or(true);
  });
  http::Request request;
  if (!parser.is_complete() || !http::decode_target(parser.message().target, request)) return std::nullopt;
  return parser.message().target + parser.message().body;
}

bool http_request(std::string_view input) { return however_cut(input, request_in).has_value(); }

constexpr std::string_view kSecret = "a secret of thirty-two bytes, so";

std::string base64url(std::string_view bytes) {
  constexpr int kVariant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
  std::string text(sodium_base64_encoded_len(bytes.size(), kVariant), '\0');
  return sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                           bytes.size(), kVariant);
}

std::string with_signature(const std::string& text) {
  std::array<char, crypto_auth_hmacsha256_BYTES> mac{};
  crypto_auth_hmacsha256(reinterpret_cast<unsigned char*>(mac.data()),
                         reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                         reinterpret_cast<const unsigned char*>(kSecret.data()));
  return text + '.' + base64url({mac.data(), mac.size()});
}

/// The input is a header and claims. They are signed here, since no fuzzer would get past the signature.
bool token(std::string_view input) {
  const auto user_of = [](std::string_view text) {
    return Tokens::open({.secret = std::string(kSecret)}).value()->user_of("digest", text, Time());
  };
  const auto [header, claims] = two_parts(input);
  const std::string text = base64url(header) + '.' + base64url(claims);
  require(!user_of(input) && !user_of(text + '.'), "a token without our signature is refused");
  const auto user = user_of(with_signature(text));
  require(!user || (member(json_or_null(header), "alg") == "HS256" && !user->empty()),
          "a token is taken only with our algorithm and a user");
  return user.has_value();
}

bool mem0_filter(std::string_view input) {
  const Json request = json_or_null(input);
  Fields fields(request);
  const Json selection = mem0::read_selection(fields, true);
  if (!fields.status()) return false;
  const auto filter = FactFilter::parse(selection, "2027-01-02");
  if (!filter) return false;
  require(!filter->matches({"1", R"({"memory":"Has no owner"})"}), "a filter passes only somebody's facts");
  filter->matches(
      {"2", R"({"memory":"Likes tea","user_id":"ann","metadata":{"n":1},"categories":["food"]})"});
  return true;
}

std::string forwarded(std::string_view bytes) {
  return encode_letter(*decode_letter(bytes, [](const std::string& /*reply*/) {}).letter);
}

bool letter(std::string_view input) {
  std::string clean;
  try {
    clean = forwarded(input);
  } catch (const DecodeError&) {
    return false;
  }
  require(forwarded(clean) == clean, "a letter arrives as it was sent");
  return true;
}

std::vector<std::string> letter_seeds() {
  using Content = decltype(Letter::content);
  std::vector<std::string> seeds;
  boost::mp11::mp_for_each<boost::mp11::mp_iota<boost::mp11::mp_size<Content>>>([&](auto index) {
    using Command = decltype(std::variant_alternative_t<index, Content>::command);
    seeds.push_back(encode_letter(*make_letter({.name = "sample"}, "ann", Command{}, nullptr)));
  });
  return seeds;
}

}  // namespace

Targets wire_targets() {
  return {
      {"sse", sse, {"\xEF\xBB\xBF: note\r\nevent: a\rid: 1\ndata: one\ndata\n\ndata:two\r\n\r\n"s}},
      {"model_stream",
       model_stream,
       {R"({"id":"a","model":"m","choices":[{"message":{"content":"Hi","tool_calls":[{"id":"c","function":)"
        R"({"name":"f","arguments":"{}"}}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":1}})"s,
        R"(data: {"choices":[{"delta":{"content":"H","tool_calls":[{"index":0,"id":"c","function":)"
        R"({"name":"f","arguments":"{}"}}]}}]})"
        "\n\n"
        R"(data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"completion_tokens":2}})"
        "\n\ndata: [DONE]\n\n"s}},
      {"http_request",
       http_request,
       {"POST /threads/a%2Fb?limit=3&x HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}"s,
        "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\n{}\r\n0\r\nTrailer: t\r\n\r\n"s},
       {"PUT /abcd HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n\r"s}},
      {"letter",
       letter,
       letter_seeds(),
       {"\0\1\0\x10\0\0\0\0\0\1\0\0\0\xae\x9c\1\0\0\0\0\1\0\1\1"
        "888888888888888888888888888888888"s}},
      {"token",
       token,
       {R"({"alg":"HS256","typ":"JWT"})"
        "\n"
        R"({"sub":"ann","exp":100,"nbf":0,"aud":null})"s}},
      {"mem0_filter",
       mem0_filter,
       {R"({"filters":{"AND":[{"user_id":{"in":["ann"]}},{"created_at":{"gte":"2024-07-01"}},)"
        R"({"OR":[{"categories":{"contains":"food"}},{"NOT":[{"metadata":{"n":2}}]}]}]}})"s,
        R"({"user_id":"*","metadata":{"n":1},"categories":["food"],"start_date":"2024-01-01"})"s}}};
}

}  // namespace respool::fuzz
