#pragma once

#include <boost/algorithm/string/split.hpp>

#include "actors/engine.h"

namespace respool {

/// A namespace as it stands in a URL: its labels joined by dots.
inline Labels dotted_labels(std::string_view joined) {
  Labels labels;
  boost::split(labels, joined, [](char c) { return c == '.'; });
  return labels;
}

}  // namespace respool
