#include "events/fields.h"

#include <algorithm>
#include <numeric>

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

namespace respool {
namespace {

constexpr std::size_t kLongestShownName = 80;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == std::tolower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string hint(std::string_view given, const std::vector<std::string>& names) {
  if (names.empty()) return "; there are none";
  given = given.substr(0, kLongestShownName);
  const std::string nearest =
      std::ranges::min(names, {}, [&](const auto& name) { return edit_distance(given, name); });
  if (edit_distance(given, nearest) <= std::max<std::size_t>(2, given.size() / 3)) {
    return fmt::format("; did you mean \"{}\"?", nearest);
  }
  return fmt::format("; use one of: {}", fmt::join(names, ", "));
}

Fields::Fields(const Json& object, Locate locate)
    : Fields(object, {}, std::make_shared<Shared>(Shared{std::move(locate)})) {}

Fields::Fields(const Json& object, std::vector<std::string> path, std::shared_ptr<Shared> shared)
    : object_(&object), path_(std::move(path)), shared_(std::move(shared)) {
  if (!object.is_object() && !object.is_null())
    refuse("", fmt::format("must be an object, not {}", object.type_name()));
}

const Json& Fields::any(std::string_view key) {
  asked_.append(key).push_back('\0');
  return member(*object_, key);
}

const Json& Fields::typed(std::string_view key, bool (Json::*is_right)() const noexcept,
                          std::string_view type) {
  static const Json missing;
  const Json& value = any(key);
  if (value.is_null() || (value.*is_right)()) return value;
  refuse(key,
         fmt::format("must be {}, not {}", type, value.is_number() ? to_text(value) : value.type_name()));
  return missing;
}

const Json& Fields::object(std::string_view key) { return typed(key, &Json::is_object, "an object"); }

std::string Fields::text(std::string_view key, std::string_view fallback) {
  const Json& value = typed(key, &Json::is_string, "a string");
  return value.is_null() ? std::string(fallback) : value.get<std::string>();
}

std::string Fields::required_text(std::string_view key) {
  std::string value = text(key);
  if (value.empty()) refuse(key, "is required");
  return value;
}

std::vector<std::string> Fields::texts(std::string_view key) {
  const Json& value = any(key);
  // Iterating over a string visits it once, and over null not at all.
  if (!value.is_object() && std::ranges::all_of(value, &Json::is_string)) return {value.begin(), value.end()};
  refuse(key, "must be a string or a list of strings");
  return {};
}

bool Fields::flag(std::string_view key, bool fallback) {
  const Json& value = typed(key, &Json::is_boolean, "true or false");
  return value.is_null() ? fallback : value.get<bool>();
}

std::int64_t Fields::integer(std::string_view key, std::int64_t fallback, std::int64_t min,
                             std::int64_t max) {
  const Json& value = typed(key, &Json::is_number_integer, "a whole number");
  if (value.is_null()) return fallback;
  const auto number = value.get<std::int64_t>();
  const bool wrapped = value.is_number_unsigned() && number < 0;
  if (!wrapped && number >= min && number <= max) return number;
  refuse(key, fmt::format("must be from {} to {}", min, max));
  return fallback;
}

double Fields::number(std::string_view key, double fallback, double min, double max) {
  const Json& value = typed(key, &Json::is_number, "a number");
  if (value.is_null()) return fallback;
  const auto number = value.get<double>();
  if (number >= min && number <= max) return number;
  refuse(key, fmt::format("must be from {} to {}", min, max));
  return fallback;
}

std::optional<std::size_t> Fields::choice(std::string_view key, const std::vector<std::string>& names) {
  if (!has(key)) return std::nullopt;
  const std::string given = text(key);
  const auto found = std::ranges::find(names, given);
  if (found != names.end()) return found - names.begin();
  refuse(key, fmt::format("cannot be \"{}\"{}", given.substr(0, kLongestShownName), hint(given, names)));
  return std::nullopt;
}

Fields Fields::child(std::string_view key) {
  auto path = path_;
  path.emplace_back(key);
  return {object(key), std::move(path), shared_};
}

std::vector<Fields> Fields::children(std::string_view key) {
  std::vector<Fields> readers;
  for (const Json& element : typed(key, &Json::is_array, "a list")) {
    auto path = path_;
    path.insert(path.end(), {std::string(key), std::to_string(readers.size())});
    readers.push_back({element, std::move(path), shared_});
  }
  return readers;
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> keys;
  if (!object_->is_object()) return keys;
  for (const auto& item : object_->items()) keys.push_back(item.key());
  return keys;
}

std::string Fields::describe(std::string_view key) const {
  auto path = path_;
  if (!key.empty()) path.emplace_back(key);
  std::string name = path.empty() ? "the top level" : fmt::format("\"{}\"", fmt::join(path, "."));
  if (!shared_->locate) return name;
  Json::json_pointer pointer;
  for (const std::string& step : path) pointer /= step;
  return fmt::format("{}: {}", shared_->locate(pointer.to_string()), name);
}

void Fields::refuse(std::string_view key, std::string_view problem) {
  if (!shared_->error)
    shared_->error = {Code::invalid_argument, fmt::format("{} {}", describe(key), problem)};
}

std::vector<std::string> Fields::known_keys() const {
  std::vector<std::string> known;
  boost::split(known, asked_, [](char c) { return c == '\0'; });
  known.pop_back();
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  return known;
}

void Fields::refuse_unknown() {
  const std::vector<std::string> known = known_keys();
  for (const std::string& key : keys()) {
    if (!std::ranges::binary_search(known, key)) refuse(key, "is not a known key" + hint(key, known));
  }
}

Result<> Fields::status() const {
  if (shared_->error) return fail(*shared_->error);
  return {};
}

}  // namespace respool
