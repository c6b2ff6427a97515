#include "graph/privacy.h"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

namespace respool {
namespace {

// Masking anything shorter would blot out ordinary text, and hide little.
constexpr std::size_t kShortestMasked = 3;

constexpr auto kSecretWords =
    std::to_array<std::string_view>({"secret", "password", "passwd", "passphrase", "credential",
                                     "authorization", "cookie", "apikey", "api_key", "api-key"});
constexpr auto kSecretEndings =
    std::to_array<std::string_view>({"key", "keys", "token", "auth", "pwd", "jwt", "dsn"});
constexpr auto kSecretStarts =
    std::to_array<std::string_view>({"sk-", "sk_live_", "Bearer ", "Basic ", "tvly-", "lsv2_", "ghp_",
                                     "github_pat_", "xoxb-", "AKIA", "AIza", "eyJ", "-----BEGIN"});

bool is_secret_name(const std::string& given) {
  const std::string name = boost::to_lower_copy(given, std::locale::classic());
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

/// A list is kept or withheld whole.
bool list_holds_secret(const Json& value) {
  if (!value.is_array()) return false;
  return std::ranges::any_of(value, [](Json element) {
    return is_secret_text(element) || list_holds_secret(element) || !take_secrets(element).is_null();
  });
}

bool is_secret(const std::string& name, const Json& value) {
  if (name == "user_id" || value.is_null() || value.is_boolean()) return false;
  return is_secret_name(name) || is_secret_text(value) || list_holds_secret(value);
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
  Hidden hidden{json, json, "[" + name + "]"};
  if (values.is_string()) hidden = {values.get<std::string>(), json.substr(1, json.size() - 2), hidden.label};
  if (hidden.text.size() < kShortestMasked) return;
  const auto length = [](const Hidden& other) { return other.text.size(); };
  hidden_.insert(std::ranges::upper_bound(hidden_, hidden.text.size(), std::greater(), length), hidden);
}

std::string Mask::over(std::string text) const {
  for (const Hidden& hidden : hidden_) {
    boost::replace_all(text, hidden.text, hidden.label);
    if (hidden.escaped != hidden.text) boost::replace_all(text, hidden.escaped, hidden.label);
  }
  return text;
}

Blob Mask::over(const Blob& json) const {
  const auto occurs = [&](const Hidden& hidden) {
    return json.bytes().find(hidden.escaped) != std::string_view::npos;
  };
  if (std::ranges::none_of(hidden_, occurs)) return json;
  Json value = json_of(json);
  mask_within(value);
  return blob_of(value);
}

List Mask::over(const List& elements) const {
  if (hidden_.empty()) return elements;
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
