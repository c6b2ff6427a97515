#pragma once

#include <boost/algorithm/string/split.hpp>

#include "actors/engine.h"

namespace respool {

/// A namespace as it stands in a URL: its labels joined by dots.
inline NamespaceAddress dotted_namespace(std::string_view joined) {
  NamespaceAddress address;
  boost::split(address.labels, joined, [](char c) { return c == '.'; });
  return address;
}

}  // namespace respool
