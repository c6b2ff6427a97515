#include "events/json.h"

#include <algorithm>
#include <array>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace respool {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

constexpr auto kNeedsCare = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c) table[c] = c < 0x20 || c >= 0x80 || c == '"' || c == '\\';
  return table;
}();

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
  const auto needs_care = [](unsigned char c) { return kNeedsCare[c]; };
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

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

bool contains(const Json& value, const Json& pattern) {
  if (!pattern.is_object() || !value.is_object()) return value == pattern;
  return std::ranges::all_of(pattern.get_ref<const Json::object_t&>(), [&](const auto& wanted) {
    const auto found = value.find(wanted.first);
    return found != value.end() && contains(*found, wanted.second);
  });
}

}  // namespace respool
