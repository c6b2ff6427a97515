#include "memory/facts/addition.h"

#include <array>
#include <span>

namespace respool {
namespace {

constexpr std::array kGuidanceKeys = {"custom_fact_extraction_prompt",
                                      "custom_update_memory_prompt",
                                      "custom_instructions",
                                      "agent_custom_instructions",
                                      "custom_graph_prompt",
                                      "custom_categories",
                                      "includes",
                                      "excludes",
                                      "enable_graph"};
constexpr std::array kAdditionKeys = {"user_id",         "agent_id",   "app_id", "run_id",
                                      "metadata",        "categories", "infer",  "timestamp",
                                      "expiration_date", "immutable",  "model"};

void copy_members(const Json& from, std::span<const char* const> keys, Json& to) {
  for (const char* key : keys) {
    if (from.contains(key)) to[key] = from[key];
  }
}

/// A list of names, or of objects from name to description.
std::vector<std::pair<std::string, std::string>> read_categories(Fields& fields) {
  std::vector<std::pair<std::string, std::string>> categories;
  const Json& given = fields.any("custom_categories");
  for (const Json& entry : given.is_object() ? Json::array({given}) : given) {
    if (entry.is_string()) {
      categories.emplace_back(entry, "");
    } else if (entry.is_object()) {
      for (const auto& item : entry.items())
        categories.emplace_back(item.key(), text_member(entry, item.key()));
    } else {
      fields.refuse("custom_categories", R"(must be a list such as [{"name": "what it is for"}])");
    }
  }
  return categories;
}

}  // namespace

Guidance read_guidance(Fields& fields) {
  return {.extraction_prompt = fields.text("custom_fact_extraction_prompt"),
          .update_prompt = fields.text("custom_update_memory_prompt"),
          .instructions = fields.text("custom_instructions"),
          .agent_instructions = fields.text("agent_custom_instructions"),
          .graph_instructions = fields.text("custom_graph_prompt"),
          .includes = fields.text("includes"),
          .excludes = fields.text("excludes"),
          .categories = read_categories(fields),
          .with_graph = fields.flag("enable_graph")};
}

Addition read_addition(Fields& fields) {
  Addition addition{.pattern = {.scope = read_scope(fields),
                                .metadata = read_fact_metadata(fields),
                                .categories = fields.texts("categories"),
                                .expiration_date = read_day(fields, "expiration_date"),
                                .is_immutable = fields.flag("immutable")},
                    .infers = fields.flag("infer", true),
                    .timestamp = read_local_time(fields, "timestamp"),
                    .model = fields.text("model"),
                    .guidance = read_guidance(fields)};
  if (addition.timestamp)
    addition.pattern.given_created_at = addition.pattern.given_updated_at =
        iso_time(addition.timestamp->time);
  return addition;
}

Json guidance_in(const Json& request) {
  Json guidance = Json::object();
  // The name that it had until 2025.
  if (request.contains("custom_prompt")) guidance["custom_fact_extraction_prompt"] = request["custom_prompt"];
  copy_members(request, kGuidanceKeys, guidance);
  return guidance;
}

Json addition_task(const Json& request) {
  Json task = guidance_in(request);
  copy_members(request, kAdditionKeys, task);
  std::erase_if(task.get_ref<Json::object_t&>(), [](const auto& entry) { return entry.second.is_null(); });
  return task;
}

ItemKey project_item() { return {{kFactsLabel, "project"}, "guidance"}; }

}  // namespace respool
