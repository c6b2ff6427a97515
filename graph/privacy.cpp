#include "graph/privacy.h"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>

namespace respool {
namespace {

// Masking anything shorter would blot out ordinary text, and hide little.
constexpr std::size_t kShortestMasked = 3;
constexpr std::size_t kLongestLabel = 32;

constexpr auto kSecretWords =
    std::to_array<std::string_view>({"secret", "password", "passwd", "passphrase", "credential",
                                     "authorization", "cookie", "apikey", "api_key", "api-key"});
constexpr auto kSecretEndings =
    std::to_array<std::string_view>({"key", "keys", "token", "auth", "pwd", "jwt", "dsn"});
constexpr auto kSecretStarts =
    std::to_array<std::string_view>({"sk-", "sk_live_", "Bearer ", "Basic ", "tvly-", "lsv2_", "ghp_",
                                     "github_pat_", "xoxb-", "AKIA", "AIza", "eyJ", "-----BEGIN"});

// Whole names, since "resort_key" may well be a credential: storing a secret is worse than losing a setting.
constexpr auto kHarmlessNames = std::to_array<std::string_view>(
    {"sortkey",        "sortkeys",       "partitionkey", "foreignkey", "groupkey",    "cachekey",
     "promptcachekey", "idempotencykey", "idkey",        "textkey",    "contentkey",  "inputkey",
     "inputkeys",      "outputkey",      "outputkeys",   "memorykey",  "messageskey", "statekey",
     "bostoken",       "eostoken",       "padtoken",     "stoptoken"});

bool is_harmless_name(std::string name) {
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-'; });
  return std::ranges::find(kHarmlessNames, name) != kHarmlessNames.end();
}

bool is_secret_name(const std::string& given) {
  const std::string name = boost::to_lower_copy(given, std::locale::classic());
  if (is_harmless_name(name)) return false;
  return std::ranges::any_of(kSecretWords, [&](auto word) { return name.find(word) != std::string::npos; }) ||
         std::ranges::any_of(kSecretEndings, [&](auto ending) { return name.ends_with(ending); });
}

bool is_url_with_password(std::string_view text) {
  const auto scheme = text.find("://");
  if (scheme == std::string_view::npos) return false;
  const std::string_view authority = text.substr(scheme + 3, text.find('/', scheme + 3) - scheme - 3);
  return authority.find('@') != std::string_view::npos && authority.find(':') < authority.find('@');
}

bool is_secret_text(const Json& value) {
  if (!value.is_string()) return false;
  const auto& text = value.get_ref<const std::string&>();
  // "Basic plan" is no credential.
  const auto starts = [&](auto start) { return text.starts_with(start) && text.size() >= start.size() + 12; };
  return std::ranges::any_of(kSecretStarts, starts) || is_url_with_password(text);
}

bool is_secret(const std::string& name, const Json& value);

bool holds_secret(const Json& value) {
  if (value.is_array()) return std::ranges::any_of(value, holds_secret);
  if (!value.is_object()) return is_secret_text(value);
  return std::ranges::any_of(value.get_ref<const Json::object_t&>(), [](const auto& item) {
    return is_secret(item.first, item.second) || (item.second.is_object() && holds_secret(item.second));
  });
}

/// A list is kept or withheld whole; an object is looked into by the caller.
bool is_secret(const std::string& name, const Json& value) {
  if (name == "user_id" || value.is_null() || value.is_boolean()) return false;
  return is_secret_name(name) || (!value.is_object() && holds_secret(value));
}

}  // namespace

Json take_secrets(Json& configurable) {
  Json secrets;
  if (!configurable.is_object()) return secrets;
  for (auto item = configurable.begin(); item != configurable.end();) {
    if (is_secret(item.key(), *item)) {
      secrets[item.key()] = std::move(*item);
      item = configurable.erase(item);
      continue;
    }
    if (Json nested = take_secrets(*item); !nested.is_null()) secrets[item.key()] = std::move(nested);
    ++item;
  }
  return secrets;
}

void Mask::hide(const Json& values, const std::string& name) {
  if (values.is_structured()) {
    for (const auto& item : values.items()) hide(item.value(), values.is_object() ? item.key() : name);
    return;
  }
  if (values.is_null() || values.is_boolean()) return;
  const std::string json = to_text(values);
  const std::string text = values.is_string() ? values.get<std::string>() : json;
  if (text.size() < kShortestMasked) return;
  for (const std::string& form : {text, values.is_string() ? json.substr(1, json.size() - 2) : json}) {
    labels_.emplace(form, "[" + name.substr(0, kLongestLabel) + "]");
    first_bytes_.set(static_cast<unsigned char>(form[0]));
  }
}

/// The first hidden value in `text`, and the longest of those that start there.
std::optional<Mask::Match> Mask::find(std::string_view text, std::size_t from) const {
  for (std::size_t at = from; at < text.size() && !labels_.empty(); ++at) {
    if (!first_bytes_[static_cast<unsigned char>(text[at])]) continue;
    // The greatest value not above `rest` is its longest prefix, or else shares the only part that can be.
    for (std::string_view rest = text.substr(at); rest.size() >= kShortestMasked;) {
      const auto above = labels_.upper_bound(rest);
      if (above == labels_.begin()) break;
      const auto& [value, label] = *std::prev(above);
      if (rest.starts_with(value)) return Match{at, value.size(), &label};
      rest = rest.substr(0, std::ranges::mismatch(rest, value).in1 - rest.begin());
    }
  }
  return std::nullopt;
}

std::string Mask::over(std::string text) const {
  std::string masked;
  std::size_t copied = 0;
  for (auto match = find(text, 0); match; match = find(text, copied)) {
    masked.append(text, copied, match->at - copied).append(*match->label);
    copied = match->at + match->size;
  }
  return copied == 0 ? text : masked.append(text, copied);
}

Blob Mask::over(const Blob& json) const {
  if (!find(json.bytes(), 0)) return json;
  Json value = json_of(json);
  mask_within(value);
  return blob_of(value);
}

List Mask::over(const List& elements) const {
  if (labels_.empty()) return elements;
  std::vector<Blob> masked;
  elements.for_each([&](const Blob& element) { masked.push_back(over(element)); });
  return List(masked);
}

void Mask::mask_within(Json& value) const {
  if (value.is_structured()) {
    for (Json& element : value) mask_within(element);
    return;
  }
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  if (std::string masked = over(text); masked != text) value = std::move(masked);
}

}  // namespace respool
