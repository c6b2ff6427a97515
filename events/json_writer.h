#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "events/json.h"

namespace respool {

/// Writes JSON front to back, so that stored JSON can be copied in without being parsed.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return raw("{"); }
  JsonWriter& begin_array() { return raw("["); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& end_array() { return close(']'); }

  JsonWriter& key(std::string_view name) {
    text(name);
    return close(':');
  }

  JsonWriter& text(std::string_view value) {
    separate();
    append_quoted(out_, value);
    return *this;
  }

  JsonWriter& json(const Json& value) {
    separate();
    append_json(out_, value);
    return *this;
  }

  JsonWriter& number(std::int64_t value) { return raw(std::to_string(value)); }
  JsonWriter& null() { return raw("null"); }

  /// `json_text` is a whole value, or whole members of the open object.
  JsonWriter& raw(std::string_view json_text) {
    separate();
    out_ += json_text;
    return *this;
  }

  std::size_t size() const { return out_.size(); }
  std::string take() { return std::move(out_); }

 private:
  void separate() {
    if (!out_.empty() && out_.back() != '{' && out_.back() != '[' && out_.back() != ':') out_ += ',';
  }

  JsonWriter& close(char c) {
    out_ += c;
    return *this;
  }

  std::string out_;
};

}  // namespace respool
