#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "events/codec.h"

// MessagePack, which Python's saver speaks and stores. The libraries that Debian has build a whole tree and
// hide where each value lies in the input, which cutting a value into pieces needs to know.
namespace respool {

struct MsgpackToken {
  enum class Kind : std::uint8_t { nil, flag, natural, negative, real, text, binary, array, map, extension };

  Kind kind = Kind::nil;
  std::uint64_t number = 0;  // the value's bits, the count of elements or members, or the extension's type
  std::string_view bytes;    // of text, binary or an extension

  /// How many values follow as its contents.
  std::uint64_t children() const;
};

/// Reads bytes from outside. Throws DecodeError.
///
/// A described struct is an array of its members, of which those at the end may be left out. Nil stands for
/// any type's default. A blob is an array of its codec and its bytes, and a time is in microseconds.
class MsgpackReader {
 public:
  using Kind = MsgpackToken::Kind;

  explicit MsgpackReader(std::string_view in) : in_(in) {}

  std::string_view rest() const { return in_; }
  MsgpackToken next();
  /// Passes over one value with its contents, and returns its bytes.
  std::string_view skip();

  template <class T>
  void read(T& value) {
    if (in_.starts_with('\xc0')) return in_.remove_prefix(1);
    read_present(value);
  }

 private:
  MsgpackToken expect(Kind kind);
  std::string_view take(std::uint64_t size);
  std::uint64_t take_number(std::size_t size);
  MsgpackToken sized(Kind kind, std::uint64_t size);

  void read_present(std::string& text) { text = expect(Kind::text).bytes; }
  void read_present(bool& flag) { flag = expect(Kind::flag).number != 0; }
  void read_present(std::uint64_t& number) { number = expect(Kind::natural).number; }
  void read_present(std::int64_t& number);
  void read_present(Time& time);
  void read_present(Blob& blob);

  template <class Tag>
  void read_present(Id<Tag>& id) {
    read_present(id.text);
  }

  template <class T>
  void read_present(std::optional<T>& value) {
    read_present(value.emplace());
  }

  template <class T>
  void read_present(T& value) {
    std::uint64_t left = expect(Mapping<T> ? Kind::map : Kind::array).number;
    if constexpr (Mapping<T>) {
      for (; left > 0; --left) read(value[std::string(expect(Kind::text).bytes)]);
    } else if constexpr (Sequence<T>) {
      for (; left > 0; --left) read_present(value.emplace_back());
    } else {
      for_each_member(value, [&](const char*, auto& member) {
        if (left == 0) return;
        --left;
        this->read(member);
      });
      if (left > 0) throw DecodeError("an array has too many members");
    }
  }

  std::string_view in_;
};

/// Writes what MsgpackReader::read reads.
class MsgpackWriter {
 public:
  std::string take() { return std::move(out_); }

  void write(const std::string& text) { write_text(text); }
  void write(bool flag) { out_ += flag ? '\xc3' : '\xc2'; }
  void write(std::uint64_t number);
  void write(Time time) { write(static_cast<std::uint64_t>(time.time_since_epoch().count())); }
  void write(const Blob& blob);

  template <class Tag>
  void write(const Id<Tag>& id) {
    write_text(id.text);
  }

  template <class T>
  void write(const std::optional<T>& value) {
    if (value) return write(*value);
    out_ += '\xc0';
  }

  template <class T>
  void write(const T& value) {
    if constexpr (Mapping<T>) {
      write_head('\xdf', value.size());
      for (const auto& [key, mapped] : value) {
        write(key);
        write(mapped);
      }
    } else if constexpr (Sequence<T>) {
      write_head('\xdd', value.size());
      for (const auto& element : value) write(element);
    } else {
      using Members = boost::describe::describe_members<T, boost::describe::mod_public>;
      write_head('\xdd', boost::mp11::mp_size<Members>::value);
      for_each_member(value, [this](const char*, const auto& member) { this->write(member); });
    }
  }

 private:
  /// Always the 32-bit form: what is written here is read once and never stored.
  void write_head(char type, std::size_t size);
  void write_text(std::string_view text);

  std::string out_;
};

}  // namespace respool
