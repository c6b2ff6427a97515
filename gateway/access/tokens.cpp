#include "gateway/access/tokens.h"

#include <algorithm>

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include "events/ids.h"
#include "events/limits.h"
#include "gateway/access/digest.h"

namespace respool {
namespace {

constexpr std::size_t kShortestSecret = 32;  // RFC 7518 asks for the size of the hash
constexpr int kLeastRsaBits = 2048;
constexpr int kCoordinateBytes = 32;  // on P-256
constexpr double kClockSlackSeconds = 30;
constexpr std::size_t kRememberedTokens = 65536;

tl::unexpected<Error> bad_token(std::string_view reason) {
  return fail(Code::unauthorized, fmt::format("the token {}", reason));
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Empty if it is not base64url.
std::string decoded(std::string_view text) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  const int failed =
      sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
  bytes.resize(failed != 0 ? 0 : size);
  return bytes;
}

/// Empty for a key that serves none.
std::string_view algorithm_of(const EVP_PKEY* key) {
  const int bits = EVP_PKEY_get_bits(key);
  switch (EVP_PKEY_get_base_id(key)) {
    case EVP_PKEY_RSA: return bits >= kLeastRsaBits ? "RS256" : "";
    case EVP_PKEY_EC: return bits == 8 * kCoordinateBytes ? "ES256" : "";
    case EVP_PKEY_ED25519: return "EdDSA";
    default: return "";
  }
}

/// A token has the two numbers of an ECDSA signature side by side, and OpenSSL wants them in DER.
std::string der_signature(std::string_view pair) {
  if (pair.size() != std::size_t{2} * kCoordinateBytes) return "";
  const std::unique_ptr<ECDSA_SIG, decltype(&ECDSA_SIG_free)> signature(ECDSA_SIG_new(), ECDSA_SIG_free);
  ECDSA_SIG_set0(signature.get(), BN_bin2bn(bytes_of(pair), kCoordinateBytes, nullptr),
                 BN_bin2bn(bytes_of(pair) + kCoordinateBytes, kCoordinateBytes, nullptr));
  std::string der(static_cast<std::size_t>(i2d_ECDSA_SIG(signature.get(), nullptr)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(signature.get(), &end);
  return der;
}

bool is_signed_by(EVP_PKEY* key, std::string_view text, const std::string& given) {
  const std::string_view algorithm = algorithm_of(key);
  const std::string signature = algorithm == "ES256" ? der_signature(given) : given;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const bool is_valid =
      EVP_DigestVerifyInit(context.get(), nullptr, algorithm == "EdDSA" ? nullptr : EVP_sha256(), nullptr,
                           key) == 1 &&
      EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text), text.size()) ==
          1;
  ERR_clear_error();
  return is_valid;
}

bool is_signed_with(std::string_view secret, std::string_view text, std::string_view signature) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> expected{};
  return !secret.empty() && signature.size() == expected.size() &&
         HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), bytes_of(text), text.size(),
              expected.data(), nullptr) &&
         sodium_memcmp(expected.data(), signature.data(), expected.size()) == 0;
}

}  // namespace

Result<std::unique_ptr<Tokens>> Tokens::open(TokenSettings settings) {
  if (!settings.secret.empty() && settings.secret.size() < kShortestSecret)
    return fail(Code::invalid_argument,
                fmt::format("the secret of tokens must be at least {} bytes long", kShortestSecret));
  auto tokens = std::make_unique<Tokens>();
  for (const std::string& pem : settings.public_keys) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> input(
        BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
    const auto& key = tokens->keys_.emplace_back(PEM_read_bio_PUBKEY(input.get(), nullptr, nullptr, nullptr),
                                                 EVP_PKEY_free);
    if (!key || algorithm_of(key.get()).empty()) {
      return fail(Code::invalid_argument,
                  "a public key for tokens must be a PEM \"PUBLIC KEY\": RSA of 2,048 bits or more, P-256 or "
                  "Ed25519");
    }
  }
  tokens->settings_ = std::move(settings);
  return tokens;
}

Result<std::string> Tokens::user_of(const std::string& digest, std::string_view token, Time now) {
  std::unique_lock lock(mutex_);
  auto known = verified_.find(digest);
  if (known == verified_.end()) {
    lock.unlock();
    RESPOOL_TRY(claims, verify(token));
    lock.lock();
    if (verified_.size() >= kRememberedTokens) verified_.clear();
    known = verified_.emplace(digest, std::move(claims)).first;
  }
  const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
  if (seconds >= known->second.expires) return bad_token("has expired");
  if (seconds + kClockSlackSeconds < known->second.not_before) return bad_token("is not valid yet");
  return known->second.user;
}

Result<Tokens::Claims> Tokens::verify(std::string_view token) const {
  std::vector<std::string> parts;
  boost::split(parts, token, [](char c) { return c == '.'; });
  const Json header = parse_json(decoded(parts.front())).value_or(Json());
  if (parts.size() != 3 || !header.is_object() || header.contains("crit")) return bad_token("is malformed");
  if (!is_signed(text_member(header, "alg"), token.substr(0, token.rfind('.')), decoded(parts[2])))
    return bad_token("is not signed by a key that this server trusts");
  return read_claims(parse_json(decoded(parts[1])).value_or(Json()));
}

bool Tokens::is_signed(std::string_view algorithm, std::string_view text,
                       const std::string& signature) const {
  if (algorithm == "HS256") return is_signed_with(settings_.secret, text, signature);
  return std::ranges::any_of(keys_, [&](const auto& key) {
    return algorithm_of(key.get()) == algorithm && is_signed_by(key.get(), text, signature);
  });
}

Result<Tokens::Claims> Tokens::read_claims(const Json& claims) const {
  if (!settings_.issuer.empty() && text_member(claims, "iss") != settings_.issuer)
    return bad_token("is from another issuer");
  const Json& audiences = member(claims, "aud");  // one, or a list
  const bool is_for_us = settings_.audience.empty() ? audiences.is_null()
                                                    : std::find(audiences.begin(), audiences.end(),
                                                                Json(settings_.audience)) != audiences.end();
  if (!is_for_us) return bad_token(R"(has an "aud" other than the audience in the server's settings)");
  const Json& expires = member(claims, "exp");
  if (!expires.is_number()) return bad_token(R"(has no "exp")");
  const Json& named = member(claims, settings_.user_claim);
  const std::string user =
      named.is_number_integer() ? to_text(named) : std::string(text_member(claims, settings_.user_claim));
  if (!check_id(user)) return bad_token(fmt::format("names no user in \"{}\"", settings_.user_claim));
  const Json& not_before = member(claims, "nbf");
  return Claims{user, not_before.is_number() ? not_before.get<double>() : 0, expires.get<double>()};
}

}  // namespace respool
