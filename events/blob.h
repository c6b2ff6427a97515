#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace respool {

/// Immutable bytes and the name of the codec that reads them; the empty name means JSON text.
/// Copies share the bytes, so a blob passes between threads and checkpoints by pointer.
class Blob {
 public:
  /// No value, which differs from JSON null.
  Blob() = default;
  explicit Blob(std::string_view bytes, std::string_view codec = {});

  explicit operator bool() const { return data_ != nullptr; }
  std::string_view codec() const { return {data_.get(), codec_size_}; }
  std::string_view bytes() const { return {data_.get() + codec_size_, size_}; }
  std::size_t size() const { return size_; }

  /// The JSON text, or `fallback` if there is no value.
  std::string_view bytes_or(std::string_view fallback) const { return data_ ? bytes() : fallback; }

  friend bool operator==(const Blob& a, const Blob& b) {
    return a.data_ == b.data_ || (a && b && a.bytes() == b.bytes() && a.codec() == b.codec());
  }

 private:
  std::shared_ptr<const char[]> data_;  // NOLINT(modernize-avoid-c-arrays): one allocation
  std::uint32_t size_ = 0;
  std::uint32_t codec_size_ = 0;
};

std::size_t hash_value(const Blob& blob);

}  // namespace respool
