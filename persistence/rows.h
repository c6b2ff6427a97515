#pragma once

#include <cstdint>
#include <string>

#include <boost/endian/conversion.hpp>
#include <xxhash.h>

#include "events/codec.h"

// The bytes of keys and values.
namespace respool {

/// Big-endian, because LMDB orders keys bytewise.
inline std::string ordered(std::uint64_t number) {
  std::string key(sizeof number, '\0');
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(key.data()), number);
  return key;
}

inline std::string ordered(Time time) { return ordered(time.time_since_epoch().count()); }

/// The number that `ordered` wrote at the start of `key`.
inline std::uint64_t leading_number(std::string_view key) {
  if (key.size() < sizeof(std::uint64_t)) throw DecodeError("a row is too short");
  return boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(key.data()));
}

/// A checksum, then each of `parts` encoded. LMDB has no checksums of its own.
template <class... Parts>
void seal_into(std::string& row, const Parts&... parts) {
  constexpr std::size_t kSum = sizeof(std::uint64_t);
  row.assign(kSum, '\0');
  Encoder out(row);
  (out.write(parts), ...);
  row.replace(0, kSum, ordered(XXH3_64bits(row.data() + kSum, row.size() - kSum)));
}

template <class... Parts>
std::string seal(const Parts&... parts) {
  std::string row;
  seal_into(row, parts...);
  return row;
}

/// A decoder of the parts that `seal` wrote. Throws DecodeError if a byte has changed.
inline Decoder unseal(std::string_view row) {
  const std::uint64_t sum = leading_number(row);
  row.remove_prefix(sizeof sum);
  if (sum != XXH3_64bits(row.data(), row.size())) throw DecodeError("its checksum does not match");
  return Decoder(row);
}

}  // namespace respool
