#include "events/json.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

#include "events/limits.h"

namespace respool {
namespace {

using DomBuilder = nlohmann::detail::json_sax_dom_parser<Json>;
using Utf8 = boost::locale::utf::utf_traits<char>;

/// Builds the tree as nlohmann does, but bounds the depth and keeps the digits of huge integers.
class GuardedBuilder : public DomBuilder {
 public:
  GuardedBuilder(Json& root, std::size_t max_depth) : DomBuilder(root), max_depth_(max_depth) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser binds these by name
  bool start_object(std::size_t size) { return ++depth_ <= max_depth_ && DomBuilder::start_object(size); }
  bool start_array(std::size_t size) { return ++depth_ <= max_depth_ && DomBuilder::start_array(size); }

  bool end_object() {
    --depth_;
    return DomBuilder::end_object();
  }

  bool end_array() {
    --depth_;
    return DomBuilder::end_array();
  }

  bool number_float(double value, const std::string& digits) {
    if (digits.find_first_of(".eE") != std::string::npos) return DomBuilder::number_float(value, digits);
    Json::binary_t kept({digits.begin(), digits.end()});
    return binary(kept);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  std::size_t max_depth_;
  std::size_t depth_ = 0;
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

/// nlohmann's message, less its own error id and its quotation of the input, which may be private.
std::string describe(const Json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  return fmt::format("invalid JSON: {}",
                     message.substr(0, std::min(message.find("; last read"), std::size_t{200})));
}

Result<Json> parse(std::string_view text, std::size_t max_depth) try {
  Json root;
  GuardedBuilder builder(root, max_depth);
  if (Json::sax_parse(text.begin(), text.end(), &builder)) return root;
  return fail(Code::too_large, fmt::format("JSON is nested more than {} levels deep", max_depth));
} catch (const Json::exception& error) {
  return fail(Code::invalid_argument, describe(error));
}

void append_escape(std::string& out, char c) {
  switch (c) {
    case '"': out += "\\\""; break;
    case '\\': out += "\\\\"; break;
    case '\n': out += "\\n"; break;
    case '\r': out += "\\r"; break;
    case '\t': out += "\\t"; break;
    default: out += fmt::format("\\u{:04x}", static_cast<unsigned>(c));
  }
}

bool skip_character(const char*& at, const char* end) {
  return boost::locale::utf::is_valid_codepoint(Utf8::decode(at, end));
}

void append_members(std::string& out, const Json::object_t& members) {
  out += '{';
  for (const auto& [key, value] : members) {
    if (out.back() != '{') out += ',';
    append_quoted(out, key);
    out += ':';
    append_json(out, value);
  }
  out += '}';
}

void append_elements(std::string& out, const Json::array_t& elements) {
  out += '[';
  for (const Json& element : elements) {
    if (out.back() != '[') out += ',';
    append_json(out, element);
  }
  out += ']';
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  // The parser takes a NUL for the end of the input, and would drop what follows.
  if (text.find('\0') != std::string_view::npos) {
    return fail(Code::invalid_argument, "invalid JSON: it holds a NUL byte; send UTF-8, not UTF-16");
  }
  auto parsed = parse(text, kMaxJsonDepth);
  if (parsed || parsed.error().code == Code::too_large) return parsed;
  return parse(without_lone_surrogates(text), kMaxJsonDepth);
}

Json from_text(std::string_view text) {
  return parse(text, std::numeric_limits<std::size_t>::max()).value_or(Json());
}

std::string to_text(const Json& value) {
  std::string out;
  append_json(out, value);
  return out;
}

void append_json(std::string& out, const Json& value) {
  switch (value.type()) {
    case Json::value_t::string: append_quoted(out, value.get_ref<const std::string&>()); break;
    case Json::value_t::object: append_members(out, value.get_ref<const Json::object_t&>()); break;
    case Json::value_t::array: append_elements(out, value.get_ref<const Json::array_t&>()); break;
    case Json::value_t::binary: out.append(value.get_binary().begin(), value.get_binary().end()); break;
    case Json::value_t::number_integer: out += fmt::format_int(value.get<std::int64_t>()).c_str(); break;
    case Json::value_t::number_unsigned: out += fmt::format_int(value.get<std::uint64_t>()).c_str(); break;
    default: out += value.dump();
  }
}

void append_quoted(std::string& out, std::string_view text) {
  const char* const end = text.data() + text.size();
  const auto needs_care = [](unsigned char c) { return c < 0x20 || c >= 0x80 || c == '"' || c == '\\'; };
  out += '"';
  for (const char* at = text.data(); at != end;) {
    const char* const special = std::find_if(at, end, needs_care);
    out.append(at, special);
    at = special;
    if (at == end) break;
    if (static_cast<unsigned char>(*at) < 0x80) {
      append_escape(out, *at++);
    } else if (skip_character(at, end)) {
      out.append(special, at);
    } else {
      out += "\uFFFD";
      at = special + 1;
    }
  }
  out += '"';
}

bool is_utf8(std::string_view text) {
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    if (!skip_character(at, end)) return false;
  }
  return true;
}

const Json& member(const Json& object, std::string_view key) {
  static const Json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

std::string_view text_member(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

bool contains(const Json& value, const Json& pattern) {
  if (!pattern.is_object() || !value.is_object()) return value == pattern;
  return std::ranges::all_of(pattern.get_ref<const Json::object_t&>(), [&](const auto& wanted) {
    const auto found = value.find(wanted.first);
    return found != value.end() && contains(*found, wanted.second);
  });
}

}  // namespace respool
