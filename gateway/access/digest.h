#pragma once

#include <array>
#include <string>

#include <sodium.h>

namespace respool {

template <std::size_t kSize>
std::string hex_of(const std::array<unsigned char, kSize>& bytes) {
  std::array<char, (2 * kSize) + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), bytes.data(), kSize);
}

/// SHA-256, in hex. Secrets are kept and compared as this, so the time taken says nothing of them.
inline std::string digest_of(std::string_view text) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return hex_of(digest);
}

}  // namespace respool
