#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "events/blob_table.h"
#include "events/ids.h"

// The binary form of everything stored. A struct is its BOOST_DESCRIBE_STRUCT members in order, so that
// list is part of the format. docs/storage.md gives the layout. A type that is never stored may bring its own
// `write_to` and `read_from`.
namespace respool {

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;

template <class T>
concept Mapping = requires { typename T::mapped_type; };

template <class T>
concept Sequence = requires(T& sequence) { sequence.emplace_back(); };

template <class T>
concept Set = !Mapping<T> && requires { typename T::key_type; };

/// Calls `visit(name, member)` for each described member of `object`.
template <class T, class Visit>
void for_each_member(T& object, Visit visit) {
  using Members = boost::describe::describe_members<std::remove_const_t<T>, boost::describe::mod_public>;
  boost::mp11::mp_for_each<Members>([&](auto member) { visit(member.name, object.*member.pointer); });
}

class Encoder {
 public:
  /// Without a table, every blob is written out in full.
  explicit Encoder(std::string& out, BlobTable* table = nullptr) : out_(out), table_(table) {}

  void write(const std::string& text) { write_bytes(text); }
  void write(std::string_view text) { write_bytes(text); }
  void write(Time time) { write(time.time_since_epoch().count()); }
  void write(Duration duration) { write(duration.count()); }
  void write(const Blob& blob);
  void write(const List& list);

  template <class Tag>
  void write(const Id<Tag>& id) {
    write_id(id.text);
  }

  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (requires { write_to(*this, value); }) {
      write_to(*this, value);
    } else if constexpr (std::is_signed_v<T>) {
      const std::int64_t number = value;
      write_number((static_cast<std::uint64_t>(number) << 1U) ^ (number < 0 ? ~0ULL : 0ULL));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      write_number(static_cast<std::uint64_t>(value));
    } else if constexpr (Mapping<T>) {
      write_number(value.size());
      for (const auto& [key, mapped] : value) {
        write(key);
        write(mapped);
      }
    } else if constexpr (Sequence<T> || Set<T>) {
      write_number(value.size());
      for (const auto& element : value) write(element);
    } else {
      for_each_member(value, [this](const char*, const auto& member) { this->write(member); });
    }
  }

  void write_bytes(std::string_view bytes);

 private:
  void write_number(std::uint64_t number);
  void write_id(std::string_view id);

  std::string& out_;
  BlobTable* table_;
};

/// Thrown by a Decoder; callers of the codec turn it into `corrupt_data`.
struct DecodeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Decoder {
 public:
  explicit Decoder(std::string_view in, BlobTable* table = nullptr) : in_(in), table_(table) {}

  bool at_end() const { return in_.empty(); }

  void read(std::string& text) { text = read_bytes(); }
  /// Points into the input.
  void read(std::string_view& text) { text = read_bytes(); }
  void read(Time& time) { time = Time(read<Duration>()); }
  void read(Duration& duration) { duration = Duration(read<Duration::rep>()); }
  void read(Blob& blob);
  void read(List& list);

  template <class Tag>
  void read(Id<Tag>& id) {
    id.text = read_id();
  }

  template <class T>
  void read(std::optional<T>& value) {
    if (read<bool>()) read(value.emplace());
  }

  template <class T>
  void read(T& value) {
    if constexpr (requires { read_from(*this, value); }) {
      read_from(*this, value);
    } else if constexpr (std::is_signed_v<T>) {
      const std::uint64_t number = read_number();
      value = static_cast<T>((number >> 1U) ^ (0 - (number & 1U)));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(read_number());
    } else if constexpr (Mapping<T>) {
      for (auto left = read_count(); left > 0; --left) read(value[read<typename T::key_type>()]);
    } else if constexpr (Set<T>) {
      for (auto left = read_count(); left > 0; --left)
        value.insert(value.end(), read<typename T::key_type>());
    } else if constexpr (Sequence<T>) {
      for (auto left = read_count(); left > 0; --left) read(value.emplace_back());
    } else {
      for_each_member(value, [this](const char*, auto& member) { this->read(member); });
    }
  }

  template <class T>
  T read() {
    T value{};
    read(value);
    return value;
  }

  std::string_view read_bytes() { return take(read_number()); }

 private:
  std::uint64_t read_number();
  std::uint64_t read_count();
  std::string read_id();
  std::string_view take(std::uint64_t size);

  std::string_view in_;
  BlobTable* table_;
};

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  Encoder(bytes).write(value);
  return bytes;
}

/// Throws DecodeError.
template <class T>
T decode(std::string_view bytes) {
  return Decoder(bytes).read<T>();
}

}  // namespace respool
