#include "persistence/item_tags.h"

#include "persistence/rows.h"

// The table:
//   item_tags:  space, tag, NUL, id of the namespace, version -> name of the namespace
namespace respool {
namespace {

std::string tag_start(std::string_view space, std::string_view tag) {
  return encode(space) + std::string(tag) + '\0';
}

}  // namespace

std::string tag_key(std::string_view space, std::string_view tag, const ItemRows& rows,
                    std::uint64_t version) {
  return tag_start(space, tag) + rows.row_key(version);
}

void for_each_tagged_namespace(const ItemView& view, std::string_view tag,
                               const std::function<bool(const ItemRows&)>& visit) {
  const std::string start = tag_start(view.space, tag);
  Cursor cursor = view.txn.cursor(derived_tables::kItemTags);
  for (auto row = cursor.at_or_after(start); row && row->key.starts_with(start);) {
    const std::uint64_t id = leading_number(row->key.substr(start.size()));
    if (!visit({view.txn, ordered(id), std::string(row->value)})) return;
    row = cursor.at_or_after(start + ordered(id + 1));
  }
}

void for_each_tagged_item(const ItemView& view, std::string_view tag, const ItemRows& rows,
                          std::optional<Time> as_of, const RowVisitor& visit) {
  const std::string start = tag_start(view.space, tag) + rows.id();
  Cursor cursor = view.txn.cursor(derived_tables::kItemTags);
  for (auto row = cursor.before(start + '\xFF'); row && row->key.starts_with(start);
       row = cursor.previous()) {
    const auto item = rows.revision_at(leading_number(row->key.substr(start.size())), {view.now, as_of});
    if (item && !visit(*item)) return;
  }
}

std::vector<std::string> tags_after(const ItemView& view, std::string_view prefix) {
  const std::string start = encode(view.space) + std::string(prefix);
  std::vector<std::string> rests;
  Cursor cursor = view.txn.cursor(derived_tables::kItemTags);
  for (auto row = cursor.at_or_after(start); row && row->key.starts_with(start);) {
    const std::string_view rest = row->key.substr(start.size());
    rests.emplace_back(rest.substr(0, rest.find('\0')));
    row = cursor.at_or_after(start + rests.back() + '\1');
  }
  return rests;
}

}  // namespace respool
