#include "events/floats.h"

#include <algorithm>

#include <sodium.h>

namespace respool {

std::vector<float> floats_in(const Json& given) {
  if (given.is_array() && std::ranges::all_of(given, &Json::is_number))
    return given.get<std::vector<float>>();
  if (!given.is_string()) return {};
  const auto& text = given.get_ref<const std::string&>();
  std::vector<float> floats(text.size() / sizeof(float));
  std::size_t bytes = 0;
  const int status =
      sodium_base642bin(reinterpret_cast<unsigned char*>(floats.data()), floats.size() * sizeof(float),
                        text.data(), text.size(), nullptr, &bytes, nullptr, sodium_base64_VARIANT_ORIGINAL);
  floats.resize(status == 0 && bytes % sizeof(float) == 0 ? bytes / sizeof(float) : 0);
  return floats;
}

std::string base64_of(std::span<const float> floats) {
  std::string text(sodium_base64_encoded_len(floats.size_bytes(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(floats.data()),
                    floats.size_bytes(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();  // the closing NUL
  return text;
}

}  // namespace respool
