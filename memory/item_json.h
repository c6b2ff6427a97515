#pragma once

#include "events/store_calls.h"

// The store's replies as JSON, the same through every door. docs/memory.md shows the shapes.
namespace respool {

std::string reply_json(const std::optional<Item>& item);
std::string reply_json(const std::vector<Item>& items);
std::string reply_json(const Written& written);
std::string reply_json(const std::vector<Labels>& namespaces);
std::string reply_json(const std::vector<Difference>& differences);
std::string reply_json(const ChangePage& page);

}  // namespace respool
