#include "gateway/agent_server/listing.h"

#include <algorithm>
#include <charconv>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

namespace respool {
namespace {

constexpr std::string_view kOneChannel = "values.";

const Json& child_named(const Json& parent, const std::string& step) {
  std::int64_t index = 0;
  const char* const end = step.data() + step.size();
  if (!parent.is_array() || std::from_chars(step.data(), end, index).ptr != end) return member(parent, step);
  const auto size = static_cast<std::int64_t>(parent.size());
  if (index < -size || index >= size) return member(parent, step);
  return parent[static_cast<std::size_t>(index < 0 ? index + size : index)];
}

}  // namespace

Excerpt::Excerpt(const Exchange& exchange, Fields& body) : names_(body.texts("select")) {
  for (const auto& [key, name] : exchange.request.query) {
    if (key == "select" && !name.empty()) names_.push_back(name);
  }
  if (names_.size() > kMaxPageSize)
    body.refuse("select", fmt::format("is limited to {} names", kMaxPageSize));
}

void Excerpt::read_extract(Fields& body) {
  Fields extract = body.child("extract");
  const Names aliases = extract.keys();
  if (aliases.size() > kMaxExtractedPaths)
    return body.refuse("extract", fmt::format("is limited to {} paths", kMaxExtractedPaths));
  for (const std::string& alias : aliases) {
    const std::string path = extract.required_text(alias);
    if (path.size() > kMaxItemKeyBytes)
      return extract.refuse(alias, fmt::format("is limited to {} bytes", kMaxItemKeyBytes));
    Names& steps = paths_[alias];
    boost::split(steps, path, boost::is_any_of(".[]"));
    std::erase(steps, "");
    if (steps.empty()) extract.refuse(alias, R"(must be a path such as "values.messages[-1]")");
  }
}

bool Excerpt::needs_values() const {
  const auto is_of_values = [](const std::string& name) { return name.starts_with("values"); };
  return names_.empty() || !paths_.empty() || std::ranges::any_of(names_, is_of_values);
}

Json Excerpt::of(const Json& object) const {
  Json kept = names_.empty() ? object : Json::object();
  for (const std::string& name : names_) {
    if (!name.starts_with(kOneChannel)) {
      kept[name] = member(object, name);
      continue;
    }
    const std::string channel = name.substr(kOneChannel.size());
    if (!kept["values"].is_object()) kept["values"] = Json::object();
    if (const Json& values = member(object, "values"); values.contains(channel))
      kept["values"][channel] = values[channel];
  }
  for (const auto& [alias, steps] : paths_) {
    const Json* value = &object;
    for (const std::string& step : steps) value = &child_named(*value, step);
    kept["extracted"][alias] = *value;
  }
  return kept;
}

Callback<JsonText> Excerpt::before(Callback<JsonText> reply) const {
  if (names_.empty() && paths_.empty()) return reply;
  return [excerpt = *this, reply = std::move(reply)](const Result<JsonText>& text) {
    if (!text) return reply(text);
    Json whole = from_text(*text);
    if (!whole.is_array()) return reply(to_text(excerpt.of(whole)));
    for (Json& object : whole) object = excerpt.of(object);
    reply(to_text(whole));
  };
}

Callback<std::vector<Json>> page_reply(const Exchange& exchange, Fields& body, const Names& orders) {
  const auto chosen = orders.empty() ? std::nullopt : body.choice("sort_by", orders);
  const std::string order = chosen ? orders[*chosen] : "created_at";
  return [responder = exchange.responder, excerpt = Excerpt(exchange, body), order,
          is_sorted = orders.empty(), is_ascending = body.choice("sort_order", {"desc", "asc"}) == 1,
          offset = read_offset(body), limit = read_limit(body)](Result<std::vector<Json>> all) {
    if (!all) return responder->respond(response_for(all.error()));
    const auto key = [&order](const Json& object) {
      return std::tie(member(object, order), member(object, "created_at"));
    };
    const auto precedes = [&](const Json& a, const Json& b) {
      return is_ascending ? key(a) < key(b) : key(b) < key(a);
    };
    if (!is_sorted) std::ranges::stable_sort(*all, precedes);
    Json page = Json::array();
    for (std::size_t i = offset; i < std::min(all->size(), offset + limit); ++i)
      page.push_back(excerpt.of((*all)[i]));
    http::Response response{.body = to_text(page),
                            .headers = {{"x-pagination-total", std::to_string(all->size())}}};
    if (offset + limit < all->size())
      response.headers.emplace_back("x-pagination-next", std::to_string(offset + limit));
    responder->respond(std::move(response));
  };
}

Callback<std::vector<Json>> count_reply(const Exchange& exchange) {
  return [reply = exchange.json_reply()](const Result<std::vector<Json>>& all) {
    reply(all.map([](const std::vector<Json>& objects) { return std::to_string(objects.size()); }));
  };
}

}  // namespace respool
