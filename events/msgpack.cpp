#include "events/msgpack.h"

#include <array>
#include <bit>

#include <boost/endian/conversion.hpp>

namespace respool {
namespace {

MsgpackToken signed_token(std::uint64_t bits, std::size_t size) {
  const std::size_t unused = 64 - (8 * size);
  const bool is_negative = (bits << unused) >> 63U != 0;
  if (!is_negative) return {MsgpackToken::Kind::natural, bits};
  return {MsgpackToken::Kind::negative, unused == 0 ? bits : bits | (~std::uint64_t{0} << (8 * size))};
}

}  // namespace

std::uint64_t MsgpackToken::children() const {
  if (kind == Kind::map) return 2 * number;
  return kind == Kind::array ? number : 0;
}

MsgpackToken MsgpackReader::next() {
  const std::uint64_t type = take_number(1);
  // The types of a family differ in a width that doubles from one to the next.
  const auto width = [type](std::uint64_t first) { return std::size_t{1} << (type - first); };
  if (type <= 0x7f) return {Kind::natural, type};
  if (type <= 0x8f) return {Kind::map, type - 0x80};
  if (type <= 0x9f) return {Kind::array, type - 0x90};
  if (type <= 0xbf) return sized(Kind::text, type - 0xa0);
  if (type == 0xc0) return {};
  if (type == 0xc1) throw DecodeError("a value is of no known type");
  if (type <= 0xc3) return {Kind::flag, type - 0xc2};
  if (type <= 0xc6) return sized(Kind::binary, take_number(width(0xc4)));
  if (type <= 0xc9) return sized(Kind::extension, take_number(width(0xc7)));
  if (type == 0xca) {
    const double real = std::bit_cast<float>(static_cast<std::uint32_t>(take_number(4)));
    return {Kind::real, std::bit_cast<std::uint64_t>(real)};
  }
  if (type == 0xcb) return {Kind::real, take_number(8)};
  if (type <= 0xcf) return {Kind::natural, take_number(width(0xcc))};
  if (type <= 0xd3) return signed_token(take_number(width(0xd0)), width(0xd0));
  if (type <= 0xd8) return sized(Kind::extension, width(0xd4));
  if (type <= 0xdb) return sized(Kind::text, take_number(width(0xd9)));
  if (type <= 0xdd) return {Kind::array, take_number(2 * width(0xdc))};
  if (type <= 0xdf) return {Kind::map, take_number(2 * width(0xde))};
  return signed_token(type, 1);
}

std::string_view MsgpackReader::skip() {
  const std::string_view start = in_;
  for (std::uint64_t left = 1; left > 0; --left) left += next().children();
  return start.substr(0, start.size() - in_.size());
}

MsgpackToken MsgpackReader::expect(Kind kind) {
  const MsgpackToken token = next();
  if (token.kind != kind) throw DecodeError("a value is of the wrong type");
  return token;
}

std::string_view MsgpackReader::take(std::uint64_t size) {
  if (size > in_.size()) throw DecodeError("the data ends early");
  const std::string_view taken = in_.substr(0, size);
  in_.remove_prefix(size);
  return taken;
}

std::uint64_t MsgpackReader::take_number(std::size_t size) {
  std::uint64_t number = 0;
  for (const char byte : take(size)) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

MsgpackToken MsgpackReader::sized(Kind kind, std::uint64_t size) {
  const std::uint64_t type = kind == Kind::extension ? take_number(1) : 0;
  return {kind, type, take(size)};
}

void MsgpackReader::read_present(std::int64_t& number) {
  const MsgpackToken token = next();
  if (token.kind != Kind::natural && token.kind != Kind::negative) throw DecodeError("a value is no integer");
  number = static_cast<std::int64_t>(token.number);
}

void MsgpackReader::read_present(Time& time) {
  time = Time(Duration(static_cast<std::int64_t>(expect(Kind::natural).number)));
}

void MsgpackReader::read_present(Blob& blob) {
  if (expect(Kind::array).number != 2) throw DecodeError("a value is not a type and its bytes");
  const std::string_view codec = expect(Kind::text).bytes;
  // The empty name would pass these bytes off as JSON that we have checked.
  if (codec.empty()) throw DecodeError("a value's type has no name");
  blob = Blob(expect(Kind::binary).bytes, codec);
}

void MsgpackWriter::write(std::uint64_t number) {
  std::array<unsigned char, 9> bytes{0xcf};
  boost::endian::store_big_u64(&bytes[1], number);
  out_.append(bytes.begin(), bytes.end());
}

void MsgpackWriter::write(const Blob& blob) {
  out_ += blob ? '\x92' : '\xc0';
  if (!blob) return;
  write_text(blob.codec());
  write_head('\xc6', blob.size());
  out_ += blob.bytes();
}

void MsgpackWriter::write_head(char type, std::size_t size) {
  std::array<unsigned char, 5> bytes{static_cast<unsigned char>(type)};
  boost::endian::store_big_u32(&bytes[1], static_cast<std::uint32_t>(size));
  out_.append(bytes.begin(), bytes.end());
}

void MsgpackWriter::write_text(std::string_view text) {
  write_head('\xdb', text.size());
  out_ += text;
}

}  // namespace respool
