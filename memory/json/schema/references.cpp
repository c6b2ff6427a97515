#include "memory/json/schema/references.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <fmt/format.h>

#include "events/limits.h"
#include "memory/json/values.h"

namespace respool {
namespace {

/// The parts before and after "#".
std::pair<std::string_view, std::string_view> split_at_fragment(std::string_view uri) {
  const std::size_t mark = std::min(uri.find('#'), uri.size());
  return {uri.substr(0, mark), uri.substr(std::min(mark + 1, uri.size()))};
}

Result<std::string> absolute_uri(std::string_view base, std::string_view relative) {
  if (relative.empty()) return std::string(base);
  const auto from = boost::urls::parse_uri(base);
  const auto to = boost::urls::parse_uri_reference(relative);
  boost::urls::url resolved;
  if (from && to && boost::urls::resolve(*from, *to, resolved) && resolved.size() <= kMaxSchemaUriBytes)
    return std::string(resolved.buffer());
  return fail(Code::invalid_argument, fmt::format("must be a URI of at most {} bytes", kMaxSchemaUriBytes));
}

/// Lenient, since generators put names into a fragment without escaping them.
std::string unescaped_fragment(std::string_view fragment) {
  std::string text;
  for (std::size_t at = 0; at < fragment.size(); ++at) {
    const char* const digits = fragment.data() + at + 1;
    unsigned char byte = 0;
    const bool is_escape = fragment[at] == '%' && at + 2 < fragment.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    text += is_escape ? static_cast<char>(byte) : fragment[at];
    if (is_escape) at += 2;
  }
  return text;
}

}  // namespace

std::string_view SchemaReferences::add_root(const Json& schema) {
  return named_.emplace("schema://given/", &schema).first->first;
}

Result<std::string_view> SchemaReferences::add_id(std::string_view base, std::string_view id,
                                                  const Json& schema) {
  const auto [address, anchor] = split_at_fragment(id);
  RESPOOL_TRY(uri, absolute_uri(base, address));
  const std::string_view inner_base = named_.emplace(std::move(uri), &schema).first->first;
  if (!anchor.empty()) add_anchor(inner_base, anchor, schema);
  return inner_base;
}

void SchemaReferences::add_anchor(std::string_view base, std::string_view anchor, const Json& schema) {
  named_.emplace(fmt::format("{}#{}", base, anchor), &schema);
}

Result<SchemaReferences::Target> SchemaReferences::find(std::string_view base,
                                                        std::string_view reference) const {
  const auto [address, escaped] = split_at_fragment(reference);
  RESPOOL_TRY(uri, absolute_uri(base, address));
  const auto resource = named_.find(uri);
  if (resource == named_.end()) {
    return fail(Code::invalid_argument,
                fmt::format("names {}, which is outside the schema; references are never fetched",
                            in_brief(reference)));
  }
  const std::string fragment = unescaped_fragment(escaped);
  const Json* target = nullptr;
  if (const auto steps = pointer_steps(fragment)) {
    target = resource->second;
    for (const std::string& step : *steps) target = target ? child_at(*target, step) : nullptr;
  } else if (const auto anchored = named_.find(uri + "#" + fragment); anchored != named_.end()) {
    target = anchored->second;
  }
  if (target) return Target{target, resource->first};
  return fail(Code::invalid_argument,
              fmt::format("names {}, which the schema does not have", in_brief(reference)));
}

}  // namespace respool
