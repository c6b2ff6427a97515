#pragma once

#include <array>
#include <optional>

#include "http/message.h"

namespace respool {

/// Decides whether a request may be served. With a key, it must carry that key. Without one the server is
/// on loopback, and the danger is a web page in the user's browser: such a request names a foreign Origin,
/// or, after DNS rebinding, a foreign Host.
class Access {
 public:
  explicit Access(std::string_view api_key);

  Result<> check(const http::Request& request) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest digest_of(std::string_view key);
  bool is_key(std::string_view given) const;

  std::optional<Digest> key_;
};

}  // namespace respool
