#include "events/lazy_json.h"

#include <charconv>

#include <boost/algorithm/string/split.hpp>

namespace respool {
namespace {

std::optional<std::size_t> index_in(std::size_t size, std::string_view step) {
  std::int64_t index = 0;
  const auto [end, error] = std::from_chars(step.begin(), step.end(), index);
  if (error != std::errc() || end != step.end()) return std::nullopt;
  if (index < 0) index += static_cast<std::int64_t>(size);
  if (index < 0 || std::cmp_greater_equal(index, size)) return std::nullopt;
  return index;
}

}  // namespace

LazyJson LazyJson::borrowed(const Json& json) {
  LazyJson result;
  result.json_ = {std::shared_ptr<void>(), &json};
  return result;
}

LazyJson LazyJson::owned(Json json) {
  LazyJson result;
  result.json_ = std::make_shared<const Json>(std::move(json));
  return result;
}

LazyJson LazyJson::of(const Value& value) {
  if (value.shape != Shape::array) return owned(value.to_json());
  LazyJson result;
  result.list_ = value.list;
  return result;
}

LazyJson LazyJson::child(std::string_view step) const {
  LazyJson result;
  if (const auto size = list_size()) {
    const auto index = index_in(*size, step);
    if (index && list_) return owned(json_of(list_->at(*index)));
    if (index) result.json_ = {json_, &(*json_)[*index]};
  } else if (json_) {
    const auto found = json_->find(step);
    if (found != json_->end()) result.json_ = {json_, &*found};
  }
  return result;
}

std::optional<std::size_t> LazyJson::list_size() const {
  if (list_) return list_->size();
  return json_ && json_->is_array() ? std::optional(json_->size()) : std::nullopt;
}

const Json& LazyJson::json() const {
  static const Json none;
  if (!json_ && list_) json_ = std::make_shared<const Json>(Value::of(*list_).to_json());
  return json_ ? *json_ : none;
}

JsonPath::JsonPath(std::string_view dotted) : text_(dotted) {
  boost::split(steps_, text_, [](char c) { return c == '.'; });
}

LazyJson JsonPath::find(const Lookup& lookup) const { return follow_rest(lookup(first())); }

LazyJson JsonPath::find(const LazyJson& within) const { return follow_rest(within.child(first())); }

LazyJson JsonPath::follow_rest(LazyJson first) const {
  for (const std::string& step : std::span(steps_).subspan(1)) first = first.child(step);
  return first;
}

}  // namespace respool
