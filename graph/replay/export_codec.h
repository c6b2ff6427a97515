#pragma once

#include <concepts>
#include <utility>

#include <boost/describe/enum_from_string.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "events/codec.h"
#include "events/value.h"

// Stored structs as JSON that reads back byte for byte. As in the log, a value is written at its first
// mention and numbered after that, and a long list says how much it shares with the last one that began
// alike. So an export grows with what was said, not with how often prompts repeated it.
namespace respool {

class ExportWriter {
 public:
  /// Empty members are left out.
  template <class T>
  void write(JsonWriter& out, const T& value) {
    if constexpr (std::is_enum_v<T>) {
      out.text(name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      out.json(value);
    } else if constexpr (Mapping<T>) {
      out.begin_object();
      for (const auto& [key, mapped] : value) write(out.key(key), mapped);
      out.end_object();
    } else if constexpr (Sequence<T>) {
      out.begin_array();
      for (const auto& element : value) write(out, element);
      out.end_array();
    } else {
      out.begin_object();
      for_each_member(value, [&](const char* name, const auto& member) {
        if (!is_blank(member)) this->write(out.key(name), member);
      });
      out.end_object();
    }
  }

 private:
  template <class T>
  static bool is_blank(const T& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else if constexpr (std::is_same_v<T, bool> ||
                         (std::is_class_v<T> && std::is_constructible_v<bool, T>)) {
      return !value;
    } else {
      return false;
    }
  }

  static void write(JsonWriter& out, const std::string& text) { write_bytes(out, text, {}); }
  static void write(JsonWriter& out, Time time) { out.text(iso_time(time)); }
  static void write(JsonWriter& out, Duration duration) { out.number(duration.count()); }
  static void write_bytes(JsonWriter& out, std::string_view bytes, std::string_view codec);
  void write(JsonWriter& out, const Blob& blob);
  void write(JsonWriter& out, const List& list);

  template <class Tag>
  void write(JsonWriter& out, const Id<Tag>& id) {
    out.text(id.text);
  }

  template <class T>
  void write(JsonWriter& out, const std::optional<T>& value) {
    if (value) write(out, *value);
  }

  boost::unordered_flat_map<Blob, std::size_t> numbers_;
  boost::unordered_flat_map<Blob, List> long_lists_;  // by first element
};

/// Throws DecodeError, or nlohmann's exception for a value of the wrong type.
class ExportReader {
 public:
  template <class T>
  void read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      if (!boost::describe::enum_from_string(json.get_ref<const std::string&>().c_str(), value))
        throw DecodeError(to_text(json) + " is not known");
    } else if constexpr (std::is_same_v<T, bool>) {
      json.get_to(value);
    } else if constexpr (std::is_integral_v<T>) {
      value = whole_number<T>(json);
    } else if constexpr (Mapping<T>) {
      for (const auto& [key, mapped] : json.get_ref<const Json::object_t&>()) read(mapped, value[key]);
    } else if constexpr (Sequence<T>) {
      for (const Json& element : json.get_ref<const Json::array_t&>()) read(element, value.emplace_back());
    } else {
      const auto& members = json.get_ref<const Json::object_t&>();
      for_each_member(value, [&](const char* name, auto& member) {
        if (const auto given = members.find(name); given != members.end()) this->read(given->second, member);
      });
    }
  }

  static void read(const Json& json, Time& time);

  /// nlohmann would cut a fraction off, and wrap what does not fit.
  template <std::integral T>
  static T whole_number(const Json& json) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    if (!fits) throw DecodeError(to_text(json) + " is no whole number, or out of range");
    return json.get<T>();
  }

 private:
  /// What a blob with no codec must hold. JSON is copied into replies unparsed, so it is checked here.
  enum class Content : std::uint8_t { unchecked, value, member };

  template <class T>
  struct Checked {
    T held;
    Content as = Content::unchecked;
  };

  static void check(const Blob& blob, Content content);
  static void read(const Json& json, std::string& text);
  static void read(const Json& json, Duration& duration) {
    duration = Duration(whole_number<Duration::rep>(json));
  }
  void read(const Json& json, Blob& blob) { blob = read_blob(json, Content::value); }
  void read(const Json& json, List& list) { list = read_list(json, Content::value); }
  void read(const Json& json, Value& value);
  Blob read_blob(const Json& json, Content content);
  List read_list(const Json& json, Content content);

  template <class Tag>
  void read(const Json& json, Id<Tag>& id) {
    json.get_to(id.text);
    if (const auto sound = check_id(id.text); !sound) throw DecodeError(sound.error().message);
  }

  template <class T>
  void read(const Json& json, std::optional<T>& value) {
    read(json, value.emplace());
  }

  std::vector<Checked<Blob>> numbered_;
  boost::unordered_flat_map<Blob, Checked<List>> long_lists_;
};

}  // namespace respool
