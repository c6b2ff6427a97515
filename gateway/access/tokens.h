#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "events/json.h"
#include "events/time.h"

struct evp_pkey_st;

namespace respool {

/// Whose JSON Web Tokens to trust.
struct TokenSettings {
  std::string secret;                    // for HS256
  std::vector<std::string> public_keys;  // in PEM, for RS256, ES256 or EdDSA; several while keys are rotated
  std::string issuer;                    // required of every token unless empty
  std::string audience;                  // if empty, a token that names one is refused
  std::string user_claim = "sub";
  std::string tenant;
};

/// Checks tokens. The algorithm goes by our key and never by the token's word. Any thread may call it.
class Tokens {
 public:
  /// Fails if the secret is too short to withstand guessing, or a public key cannot be used.
  static Result<std::unique_ptr<Tokens>> open(TokenSettings settings);

  /// The user whom a valid token names. Fails with `unauthorized`, saying why.
  Result<std::string> user_of(const std::string& digest, std::string_view token, Time now);
  const std::string& tenant() const { return settings_.tenant; }

 private:
  struct Claims {
    std::string user;
    double not_before = 0;  // in seconds
    double expires = 0;
  };

  Result<Claims> verify(std::string_view token) const;
  bool is_signed(std::string_view algorithm, std::string_view text, const std::string& signature) const;
  Result<Claims> read_claims(const Json& claims) const;

  TokenSettings settings_;
  std::vector<std::shared_ptr<evp_pkey_st>> keys_;
  std::mutex mutex_;
  std::unordered_map<std::string, Claims> verified_;  // by digest; a signature costs as much as a whole turn
};

}  // namespace respool
