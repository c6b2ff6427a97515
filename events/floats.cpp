#include "events/floats.h"

#include <algorithm>

#include <openssl/evp.h>

// libsodium's base64 takes constant time, and so ten times as long as OpenSSL's.
namespace respool {

std::vector<float> floats_in(const Json& given) {
  if (given.is_array() && std::ranges::all_of(given, &Json::is_number))
    return given.get<std::vector<float>>();
  if (!given.is_string()) return {};
  const auto& text = given.get_ref<const std::string&>();
  if (text.empty() || text.size() % 4 != 0) return {};
  std::vector<float> floats(text.size() / sizeof(float));
  const int padded =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(floats.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const std::size_t padding = text.size() - std::min(text.find('='), text.size());
  if (padded <= 0 || padding > 2 || (padded - padding) % sizeof(float) != 0) return {};
  floats.resize((padded - padding) / sizeof(float));
  return floats;
}

std::string base64_of(std::span<const float> floats) {
  std::string text((floats.size_bytes() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(floats.data()),
                  static_cast<int>(floats.size_bytes()));
  return text;
}

}  // namespace respool
