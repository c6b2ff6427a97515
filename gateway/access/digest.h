#pragma once

#include <array>
#include <stdexcept>
#include <string>

#include <openssl/evp.h>
#include <sodium.h>

namespace respool {

template <std::size_t kSize>
std::string hex_of(const std::array<unsigned char, kSize>& bytes) {
  std::array<char, (2 * kSize) + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), bytes.data(), kSize);
}

template <std::size_t kBytes>
std::string random_hex() {
  std::array<unsigned char, kBytes> bytes{};
  randombytes_buf(bytes.data(), bytes.size());
  return hex_of(bytes);
}

/// SHA-256, in hex. Secrets are kept and compared as this, so the time taken says nothing of them.
inline std::string digest_of(std::string_view text) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  // OpenSSL's uses the processor's own instructions, and each request with a token takes four.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, sha256, nullptr) != 1)
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  return hex_of(digest);
}

}  // namespace respool
