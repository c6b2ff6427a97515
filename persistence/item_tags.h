#pragma once

#include "persistence/item_queries.h"

// Finds revisions by the tags of their puts (Indexing::tags), in whatever namespace they are. A tag stays
// with its revision when the item changes. Visitors return whether to go on. Everything throws StorageError.
namespace respool {

std::string tag_key(std::string_view space, std::string_view tag, const ItemRows& rows,
                    std::uint64_t version);

/// Visits, once each, the namespaces in which some revision has the tag.
void for_each_tagged_namespace(const ItemView& view, std::string_view tag,
                               const std::function<bool(const ItemRows&)>& visit);

/// Visits the items of one namespace that have the tag at `as_of`, newest first.
void for_each_tagged_item(const ItemView& view, std::string_view tag, const ItemRows& rows,
                          std::optional<Time> as_of, const RowVisitor& visit);

/// What follows `prefix` in each tag that begins with it, in order.
std::vector<std::string> tags_after(const ItemView& view, std::string_view prefix);

}  // namespace respool
