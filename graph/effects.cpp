#include "graph/effects.h"

#include <algorithm>

#include <boost/hof/first_of.hpp>
#include <xxhash.h>

namespace respool {
namespace {

Json summary_of(const StoreOperation& operation) {
  const auto of_search = [](const SearchItems& search) -> Json {
    return {{"namespace_prefix", search.prefix},
            {"query", search.query},
            {"filter", search.filter},
            {"limit", search.limit},
            {"offset", search.offset}};
  };
  const auto of_facts = [](const SearchFacts& search) -> Json {
    return {
        {"query", search.query}, {"filter", search.filter}, {"limit", search.limit}, {"hops", search.hops}};
  };
  const auto of_list = [](const ListNamespaces& list) -> Json {
    return {{"prefix", list.prefix}, {"suffix", list.suffix}};
  };
  const auto of_item = [](const auto& item) -> Json {
    return {{"namespace", item.at.ns}, {"key", item.at.key}};
  };
  return std::visit(boost::hof::first_of(of_search, of_facts, of_list, of_item), operation);
}

/// References may come from a client or a file, so one that is malformed names nothing.
std::optional<Item> item_referred_to(const Json& reference) {
  const Json& labels = member(reference, "namespace");
  const Json& version = member(reference, "version");
  const auto is_text = [](const Json& label) { return label.is_string(); };
  if (!labels.is_array() || !std::ranges::all_of(labels, is_text) || !version.is_number_integer())
    return std::nullopt;
  Item item{.at = {labels.get<Labels>(), std::string(text_member(reference, "key"))},
            .version = version.get<std::uint64_t>()};
  if (const Json& score = member(reference, "score"); score.is_number()) item.score = score.get<double>();
  if (const Json& expiry = member(reference, "expires_at"); expiry.is_number_integer())
    item.expires_at = Time(Duration(expiry.get<Duration::rep>()));
  return item;
}

}  // namespace

Effect record_of(const Request& request, const Mask& mask) {
  const auto of_chat = [](const ChatRequest& chat) {
    const Json asked = {{"model", chat.model},
                        {"tools", chat.tools},
                        {"must_call", chat.must_call},
                        {"parameters", chat.parameters}};
    return Effect{blob_of(asked), chat.system.empty() ? Blob() : blob_of(chat.system), chat.messages};
  };
  const auto of_tool = [](const ToolRequest& tool) {
    return Effect{blob_of({{"name", tool.name}, {"arguments", tool.arguments}})};
  };
  const auto of_store = [](const StoreOperation& operation) {
    return Effect{blob_of(summary_of(operation))};
  };
  // Its job reads the messages from this record, so they must stand as they are.
  if (const auto* job = std::get_if<SubmitJob>(&request)) {
    const Json asked = {
        {"namespace", job->ns}, {"kind", name_of(job->kind)}, {"task", job->task}, {"waits", job->waits}};
    return {mask.over(blob_of(asked)), {}, job->messages};
  }
  const Effect effect = std::visit(
      boost::hof::first_of(of_chat, of_tool, of_store, [](const auto& /*other*/) { return Effect(); }),
      request);
  return {mask.over(effect.request), mask.over(effect.system), mask.over(effect.messages)};
}

Blob references_to(std::span<const Item> items) {
  Json references = Json::array();
  for (const Item& item : items) {
    Json& reference = references.emplace_back(
        Json{{"namespace", item.at.ns}, {"key", item.at.key}, {"version", item.version}});
    if (item.score) reference["score"] = *item.score;
    if (item.expires_at) reference["expires_at"] = item.expires_at->time_since_epoch().count();
  }
  return blob_of(references);
}

std::vector<Item> items_referred_to(const Blob& references) {
  std::vector<Item> items;
  if (!references.codec().empty() || !references.bytes().starts_with('[')) return items;
  for (const Json& reference : json_of(references)) {
    if (auto item = item_referred_to(reference)) items.push_back(std::move(*item));
  }
  return items;
}

std::vector<Item> items_named_by(EffectKind kind, const Effect& effect) {
  if (kind == EffectKind::store_read) return items_referred_to(effect.result);
  Json reference = json_of(effect.request);
  if (!reference.is_object()) return {};
  reference["version"] = member(json_of(effect.result), "version");
  const auto written = item_referred_to(reference);
  return written ? std::vector{*written} : std::vector<Item>();
}

std::vector<Item> erased_items(const Effect& read) {
  std::vector<Item> named = items_referred_to(read.result);
  const List found = read.items.value_or(List());
  if (found.size() == named.size()) return {};
  found.for_each([&](const Blob& blob) {
    const auto item = item_referred_to(json_of(blob));
    std::erase_if(named, [&](const Item& one) {
      return item && one.version == item->version && one.at.ns == item->at.ns;
    });
  });
  return named;
}

std::uint64_t mark_of(const ItemKey& item) {
  const std::string name = namespace_name(item.ns) + '\0' + item.key;
  return XXH3_64bits(name.data(), name.size());
}

std::optional<ItemsRecalled> recalled_by(const RunId& run, const Effect& read) {
  ItemsRecalled recalled{run};
  for (const Item& item : items_referred_to(read.result)) recalled.marks.push_back(mark_of(item.at));
  return recalled.marks.empty() ? std::nullopt : std::optional(std::move(recalled));
}

}  // namespace respool
