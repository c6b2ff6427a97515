// Boost.JSON's parser builds nlohmann's values here, several times as fast as nlohmann's own, and it gives
// the digits of each number.

#include <algorithm>
#include <charconv>

#include <boost/json/basic_parser_impl.hpp>
#include <fmt/format.h>

#include "events/codec.h"
#include "events/json.h"
#include "events/limits.h"

namespace respool {
namespace {

using ParseError = boost::json::error_code;
using Piece = boost::json::string_view;

// Our own text may wrap a value from outside in a few levels, and a node may build on either.
constexpr std::size_t kMaxOwnDepth = 16 * kMaxJsonDepth;

/// The parser's handler. Text comes in pieces where it holds escapes.
class TreeBuilder {
 public:
  // NOLINTBEGIN(readability-identifier-naming, readability-named-parameter): the parser fixes these
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  static bool on_document_begin(ParseError&) { return true; }
  static bool on_document_end(ParseError&) { return true; }
  static bool on_comment_part(Piece, ParseError&) { return true; }
  static bool on_comment(Piece, ParseError&) { return true; }

  bool on_object_begin(ParseError&) { return open(Json::value_t::object); }
  bool on_array_begin(ParseError&) { return open(Json::value_t::array); }
  bool on_object_end(std::size_t, ParseError&) { return close(); }
  bool on_array_end(std::size_t, ParseError&) { return close(); }

  bool on_key_part(Piece piece, std::size_t, ParseError&) { return keep(piece); }
  bool on_string_part(Piece piece, std::size_t, ParseError&) { return keep(piece); }
  bool on_number_part(Piece piece, ParseError&) { return keep(piece); }

  bool on_key(Piece last, std::size_t, ParseError&) {
    member_ = &open_.back()->get_ref<Json::object_t&>()[whole(last)];
    return true;
  }

  bool on_string(Piece last, std::size_t, ParseError&) { return add(whole(last)); }
  bool on_bool(bool value, ParseError&) { return add(value); }
  bool on_null(ParseError&) { return add(nullptr); }
  bool on_int64(std::int64_t value, Piece, ParseError&) { return add(value); }
  bool on_uint64(std::uint64_t value, Piece, ParseError&) { return add(value); }

  /// The parser's own doubles are not always the nearest, and it gives one for a huge integer too.
  bool on_double(double rough, Piece last, ParseError& error) {
    const std::string_view digits = pieces_.empty() ? std::string_view(last) : pieces_ += last;
    if (std::ranges::none_of(digits, [](char c) { return c == '.' || c == 'e' || c == 'E'; }))
      return add(Json::binary({digits.begin(), digits.end()}));
    double value = 0;
    const bool fits = std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc();
    if (fits || std::abs(rough) < 1) return add(value);
    error = boost::json::error::exponent_overflow;
    return false;
  }
  // NOLINTEND(readability-identifier-naming, readability-named-parameter)

  Json take() { return std::move(root_); }

 private:
  Json& next_place() {
    if (open_.empty()) return root_;
    return open_.back()->is_array() ? open_.back()->get_ref<Json::array_t&>().emplace_back() : *member_;
  }

  bool add(Json value) {
    pieces_.clear();
    next_place() = std::move(value);
    return true;
  }

  bool open(Json::value_t type) {
    open_.push_back(&(next_place() = Json(type)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  bool keep(Piece piece) {
    pieces_ += piece;
    return true;
  }

  std::string whole(Piece last) {
    return pieces_.empty() ? std::string(last) : std::exchange(pieces_ += last, {});
  }

  Json root_;
  std::vector<Json*> open_;
  Json* member_ = nullptr;
  std::string pieces_;
};

/// The code unit of a \uXXXX escape at `at`, or 0.
unsigned escaped_unit(std::string_view text, std::size_t at) {
  unsigned unit = 0;
  if (at + 6 > text.size() || text.substr(at, 2) != "\\u") return 0;
  std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  return unit;
}

std::string without_lone_surrogates(std::string_view text) {
  std::string out(text);
  for (auto at = out.find('\\'); at != std::string::npos; at = out.find('\\', at + 2)) {
    const unsigned unit = escaped_unit(out, at);
    if ((unit & 0xFC00U) == 0xD800U && (escaped_unit(out, at + 6) & 0xFC00U) == 0xDC00U) {
      at += 6;
    } else if ((unit & 0xF800U) == 0xD800U) {
      out.replace(at + 2, 4, "fffd");
    }
  }
  return out;
}

/// Names the slips that people make in JSON that they type or paste. It quotes nothing, which may be secret.
std::string cause_of(std::string_view before, std::string_view rest, const ParseError& error) {
  before = before.substr(0, before.find_last_not_of(" \t\r\n") + 1);
  if (before.empty() && rest.empty()) return "it is empty";
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#'))
    return "JSON has no comments";
  if (rest.starts_with("```")) return "a Markdown fence is not JSON";
  if (rest.starts_with('\'')) return "JSON's text takes double quotes";
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) return "JSON has no NaN or Infinity";
  if (before.ends_with(',') && (rest.starts_with('}') || rest.starts_with(']')))
    return "a comma cannot come before a closing bracket";
  return error.message();
}

Error syntax_error(std::string_view text, std::size_t offset, const ParseError& error) {
  const std::string_view before = text.substr(0, offset);
  const std::string problem =
      is_utf8(text) ? cause_of(before, text.substr(offset), error) : "it is not valid UTF-8";
  const auto line = std::ranges::count(before, '\n') + 1;
  const std::string place =
      fmt::format("{}column {}", line > 1 ? fmt::format("line {}, ", line) : "", offset - before.rfind('\n'));
  return {Code::invalid_argument, fmt::format("invalid JSON at {}: {}", place, problem)};
}

Result<Json> parse_to_depth(std::string_view text, std::size_t max_depth) {
  boost::json::basic_parser<TreeBuilder> parser(boost::json::parse_options{.max_depth = max_depth});
  ParseError error;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), error);
  if (!error && read < text.size()) error = boost::json::error::extra_data;
  if (!error) return parser.handler().take();
  if (error != boost::json::error::too_deep) return fail(syntax_error(text, read, error));
  return fail(Code::too_large, fmt::format("JSON is nested more than {} levels deep", max_depth));
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  auto parsed = parse_to_depth(text, kMaxJsonDepth);
  if (parsed || parsed.error().code == Code::too_large) return parsed;
  return parse_to_depth(without_lone_surrogates(text), kMaxJsonDepth);
}

Json from_text(std::string_view text) {
  auto parsed = parse_to_depth(text, kMaxOwnDepth);
  if (!parsed) throw DecodeError(parsed.error().message);
  return std::move(*parsed);
}

}  // namespace respool
