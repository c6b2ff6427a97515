#include "models/web_search.h"

#include "models/tool_client.h"

namespace respool {
namespace {

const Json& search_schema() {
  static const Json schema = from_text(R"({
    "type": "object",
    "required": ["query"],
    "properties": {
      "query": {"type": "string", "description": "What to look for."},
      "max_results": {"type": "integer", "minimum": 1, "maximum": 20, "description": "5 unless given."},
      "topic": {"type": "string", "enum": ["general", "news", "finance"]},
      "time_range": {"type": "string", "enum": ["day", "week", "month", "year"],
                     "description": "Keep only pages this recent."},
      "include_domains": {"type": "array", "items": {"type": "string"}, "description": "Search only these sites."},
      "exclude_domains": {"type": "array", "items": {"type": "string"}, "description": "Skip these sites."}
    }
  })");
  return schema;
}

}  // namespace

ToolSettings web_search_tool(std::string api_key) {
  return {
      .kind = ToolKind::tavily,
      .description = "Searches the web, and returns the title, address and an excerpt of each page found.",
      .parameters = search_schema(),
      .idempotent = true,
      .url = "https://api.tavily.com",
      .api_key = std::move(api_key)};
}

Result<std::string> web_search_body(const Json& arguments) {
  if (text_member(arguments, "query").empty()) {
    return fail(Code::invalid_argument, "the argument \"query\" must be the text to search for");
  }
  Json body;
  for (const auto& property : member(search_schema(), "properties").items()) {
    if (const Json& value = member(arguments, property.key()); !value.is_null()) body[property.key()] = value;
  }
  return to_text(body);
}

Result<std::string> web_search_results(std::string_view body) {
  RESPOOL_TRY(reply, parse_json(body));
  const Json& found = member(reply, "results");
  if (!found.is_array()) return fail(Code::tool_failed, "the reply has no list of results");
  Json results = Json::array();
  for (const Json& page : found) {
    results.push_back({{"title", text_member(page, "title")},
                       {"url", text_member(page, "url")},
                       {"content", text_member(page, "content")}});
  }
  return to_text({{"results", std::move(results)}});
}

}  // namespace respool
