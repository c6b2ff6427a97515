#pragma once

#include "actors/store/store.h"

namespace respool {

/// Refuses a put that is unsound, its indexing included.
Result<ItemChange> checked_change(const PutItem& put);

void search(Services& services, const std::string& space, const SearchItems& query,
            Callback<std::vector<Item>> done);

}  // namespace respool
