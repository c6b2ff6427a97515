#pragma once

#include <variant>

#include "events/codec.h"
#include "events/value.h"

namespace respool {

/// Writes stored structs as JSON for people to read, with the members' own names.
class StructWriter {
 public:
  explicit StructWriter(JsonWriter& out) : out_(out) {}

  template <class... Events>
  void write_event(const std::variant<Events...>& event) {
    std::visit(
        [this](const auto& typed) {
          out_.begin_object().key("type").text(typed.kType);
          this->write_members(typed);
        },
        event);
  }

 private:
  void write(const std::string& text) { out_.text(text); }
  void write(bool flag) { out_.json(flag); }
  void write(Time time) { out_.text(iso_time(time)); }
  void write(Duration duration) { out_.json(std::chrono::duration<double>(duration).count()); }
  void write(const Blob& blob) { write_blob(out_, blob); }
  void write(const List& list) { Value::of(list).write(out_); }
  void write(const Value& value) { value.write(out_); }

  template <class Tag>
  void write(const Id<Tag>& id) {
    id ? out_.text(id.text) : out_.null();
  }

  template <class T>
  void write(const std::optional<T>& value) {
    if (value) return write(*value);
    out_.null();
  }

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      out_.text(name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      out_.number(static_cast<std::int64_t>(value));
    } else if constexpr (Mapping<T>) {
      out_.begin_object();
      for (const auto& [key, mapped] : value) write_member(key, mapped);
      out_.end_object();
    } else if constexpr (Sequence<T>) {
      out_.begin_array();
      for (const auto& element : value) write(element);
      out_.end_array();
    } else {
      out_.begin_object();
      write_members(value);
    }
  }

  template <class T>
  void write_member(std::string_view name, const T& value) {
    out_.key(name);
    write(value);
  }

  template <class T>
  void write_members(const T& value) {
    for_each_member(value,
                    [this](const char* name, const auto& member) { this->write_member(name, member); });
    out_.end_object();
  }

  JsonWriter& out_;
};

}  // namespace respool
