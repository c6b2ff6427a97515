#include "memory/jobs/take_back.h"

#include <map>
#include <set>

#include <fmt/format.h>

#include "events/content.h"
#include "memory/jobs/absent.h"

namespace respool {
namespace {

/// Whether `value` is of `type`, or is a blank that one of that type has since filled.
bool grew_into(const Json& value, Json::value_t type) {
  return value.type() == type || value.is_null() || value.is_discarded();
}

Error changed_since(const Json::json_pointer& path) {
  return {Code::version_conflict, fmt::format("\"{}\" has changed again since", path.to_string())};
}

Result<Json> take_back_elements(const Json& before, const Json& after, Json current,
                                const Json::json_pointer& path) {
  struct Counts {
    std::size_t before = 0;
    std::size_t after = 0;
    std::size_t current = 0;
  };
  std::map<Json, Counts> counts;
  const std::span<const Json> earlier = array_items(before);
  for (const Json& element : earlier) ++counts[element].before;
  for (const Json& element : after) ++counts[element].after;

  // Of equal elements, those that were added are the ones after those that were there.
  Json::array_t kept;
  for (Json& element : current) {
    Counts& count = counts[element];
    ++count.current;
    if (count.current <= count.before || count.current > count.after) kept.push_back(std::move(element));
  }
  for (const auto& [element, count] : counts) {
    if (count.after > count.before && count.current < count.after) return fail(changed_since(path));
  }
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    Counts& count = counts[earlier[i]];
    if (std::max(count.after, count.current) >= count.before) continue;  // it was not removed, or is back
    --count.before;
    kept.insert(kept.begin() + static_cast<std::ptrdiff_t>(std::min(i, kept.size())), earlier[i]);
  }
  return kept;
}

Result<Json> take_back_at(const Json& before, const Json& after, Json current,
                          const Json::json_pointer& path) {
  if (is_same(before, after) || is_same(current, before)) return current;
  if (is_same(current, after)) return before;
  if (!after.is_structured() || current.type() != after.type() || !grew_into(before, after.type()))
    return fail(changed_since(path));
  if (after.is_array()) return take_back_elements(before, after, std::move(current), path);

  std::set<std::string> keys;
  for (const Json* side : {&before, &after}) {
    if (!side->is_object()) continue;
    for (const auto& item : side->items()) keys.insert(item.key());
  }
  for (const std::string& key : keys) {
    RESPOOL_TRY(value, take_back_at(member_or_absent(before, key), member_or_absent(after, key),
                                    member_or_absent(current, key), path / key));
    current.erase(key);
    if (!value.is_discarded()) current[key] = std::move(value);
  }
  return current;
}

}  // namespace

Result<Json> take_back(const Json& before, const Json& after, Json current) {
  return take_back_at(before, after, std::move(current), Json::json_pointer());
}

}  // namespace respool
