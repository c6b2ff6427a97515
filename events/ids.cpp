#include "events/ids.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <boost/endian/conversion.hpp>
#include <boost/uuid/random_generator.hpp>
#include <fmt/format.h>
#include <xxhash.h>

#include "events/json.h"
#include "events/limits.h"

namespace respool {
namespace {

constexpr std::string_view kBlankUuid = "00000000-0000-0000-0000-000000000000";
constexpr std::array<std::size_t, 16> kByteOffsets = {0,  2,  4,  6,  9,  11, 14, 16,
                                                      19, 21, 24, 26, 28, 30, 32, 34};
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::uint8_t kNotHex = 0xFF;
constexpr auto kHexValues = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(kNotHex);
  for (std::uint8_t value = 0; value < 16; ++value) values[kHexDigits[value]] = value;
  return values;
}();

// UUID time counts 100 ns ticks from 1582.
constexpr std::uint64_t kTicksBeforeUnixEpoch = 0x01B21DD213814000;

Uuid with_version(Uuid uuid, unsigned version) {
  uuid[6] = (uuid[6] & 0x0FU) | (version << 4U);
  uuid[8] = (uuid[8] & 0x3FU) | 0x80U;
  return uuid;
}

std::uint64_t ticks_of(const CheckpointId& id) {
  const auto uuid = parse_uuid(id.text);
  if (!uuid) return 0;
  const std::uint64_t high = boost::endian::load_big_u64(uuid->data());
  return ((high >> 16U) << 12U) | (high & 0xFFFU);
}

}  // namespace

// Boost's UUID text routines cost several times as much, and a turn converts some twenty ids.
std::string format_uuid(const Uuid& uuid) {
  std::string text(kBlankUuid);
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    text[kByteOffsets[i]] = kHexDigits[uuid[i] >> 4U];
    text[kByteOffsets[i] + 1] = kHexDigits[uuid[i] & 0xFU];
  }
  return text;
}

std::optional<Uuid> parse_uuid(std::string_view text) {
  if (text.size() != kBlankUuid.size()) return std::nullopt;
  if (text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-') return std::nullopt;
  Uuid uuid{};
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    const unsigned high = kHexValues[static_cast<unsigned char>(text[kByteOffsets[i]])];
    const unsigned low = kHexValues[static_cast<unsigned char>(text[kByteOffsets[i] + 1])];
    if ((high | low) == kNotHex) return std::nullopt;
    uuid[i] = (high << 4U) | low;
  }
  return uuid;
}

Uuid hash_uuid(std::string_view text) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(text.data(), text.size()));
  return std::bit_cast<Uuid>(canonical);
}

Result<> check_name(std::string_view what, std::string_view text, std::size_t max_bytes) {
  if (text.empty()) return fail(Code::invalid_argument, fmt::format("{} cannot be empty", what));
  if (text.size() > max_bytes) {
    return fail(Code::invalid_argument, fmt::format("{} is longer than {} bytes", what, max_bytes));
  }
  if (!is_utf8(text)) return fail(Code::invalid_argument, fmt::format("{} is not valid UTF-8", what));
  return {};
}

Result<> check_id(std::string_view text) { return check_name("an id", text, kMaxIdBytes); }

Result<> check_space(std::string_view space) {
  return space.empty() ? Result<>() : check_name("a space", space, kMaxSpaceBytes);
}

Stamp Stamp::fresh() {
  // One system call a thread, not one a command.
  thread_local Stamp source(Time(), std::bit_cast<Uuid>(boost::uuids::random_generator()()));
  return {system_time(), source.next_bits()};
}

Uuid Stamp::next_bits() {
  return std::bit_cast<Uuid>(XXH3_128bits_withSeed(seed_.data(), seed_.size(), ++drawn_));
}

std::string Stamp::uuid() { return format_uuid(with_version(next_bits(), 4)); }

double Stamp::fraction() { return std::ldexp(boost::endian::load_big_u32(next_bits().data()), -32); }

CheckpointId Stamp::checkpoint_after(const CheckpointId& latest) {
  const std::uint64_t now = (now_.time_since_epoch().count() * 10) + kTicksBeforeUnixEpoch;
  const std::uint64_t ticks = std::max(now, ticks_of(latest) + 1);
  Uuid uuid = next_bits();
  boost::endian::store_big_u64(uuid.data(), ((ticks >> 12U) << 16U) | (ticks & 0xFFFU));
  return {format_uuid(with_version(uuid, 6))};
}

}  // namespace respool
