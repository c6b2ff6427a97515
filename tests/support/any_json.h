#pragma once

#include <string>

#include <rapidcheck.h>

#include "events/json.h"

namespace respool {

/// A small random value, within a RapidCheck property. Its parts come from few choices, so they often meet.
inline Json any_json(int depth = 3) {
  const int kind = *rc::gen::resize(100, rc::gen::inRange(0, depth > 0 ? 8 : 4));
  const auto word = [] { return *rc::gen::element<std::string>("a", "b", "", "0", "~/", "汉"); };
  if (kind == 0) return *rc::gen::element(0, 1, -1, 7);
  if (kind == 1) return from_text(*rc::gen::element<std::string>("null", "true", "false", "0.5"));
  if (kind < 4) return word();
  Json value = kind < 6 ? Json::array() : Json::object();
  for (int left = *rc::gen::element(0, 1, 2, 3); left > 0; --left)
    (value.is_array() ? value.emplace_back() : value[word()]) = any_json(depth - 1);
  return value;
}

}  // namespace respool
