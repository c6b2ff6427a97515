#include "events/blob.h"

#include <algorithm>

#include <xxhash.h>

namespace respool {

Blob::Blob(std::string_view bytes, std::string_view codec)
    : size_(static_cast<std::uint32_t>(bytes.size())), codec_size_(static_cast<std::uint32_t>(codec.size())) {
  auto data = std::make_shared_for_overwrite<char[]>(codec.size() +
                                                     bytes.size());  // NOLINT(modernize-avoid-c-arrays)
  std::ranges::copy(bytes, std::ranges::copy(codec, data.get()).out);
  data_ = std::move(data);
}

std::size_t hash_value(const Blob& blob) { return XXH3_64bits(blob.bytes().data(), blob.size()); }

}  // namespace respool
