#include "graph/saver/metadata.h"

#include <algorithm>
#include <cmath>

#include <boost/describe/enum_from_string.hpp>

#include "graph/privacy.h"

namespace respool {
namespace {

bool lift_source(const Json& source, CheckpointHeader& header) {
  if (!source.is_string()) return false;
  const auto& name = source.get_ref<const std::string&>();
  return boost::describe::enum_from_string(name.c_str(), header.source) && name_of(header.source) == name;
}

bool lift_step(const Json& step, CheckpointHeader& header) {
  if (!is_step_number(step)) return false;
  header.step = step.get<std::int64_t>();
  return true;
}

bool lift_parents(const Json& parents, CheckpointHeader& header) {
  if (!parents.is_object() || !std::ranges::all_of(parents, &Json::is_string)) return false;
  for (const auto& item : parents.items())
    header.parents.push_back({item.key(), {item.value().get<std::string>()}});
  return true;
}

}  // namespace

bool is_step_number(const Json& number) {
  constexpr double kMostSteps = 1e15;
  return number.is_number_integer() && std::abs(number.get<double>()) < kMostSteps;
}

Json metadata_with(const Json& metadata, Json configurable) {
  take_secrets(configurable);
  if (!configurable.is_object()) configurable = Json::object();
  if (metadata.is_object()) configurable.update(metadata);
  return configurable;
}

void set_client_metadata(CheckpointHeader& header, Json metadata) {
  const auto lift = [&](const char* key, bool (*into_header)(const Json&, CheckpointHeader&)) {
    if (into_header(member(metadata, key), header)) {
      metadata.erase(key);
    } else if (header.client) {
      header.client->absent.emplace_back(key);
    }
  };
  lift("source", lift_source);
  lift("step", lift_step);
  lift("parents", lift_parents);
  header.run.text = text_member(metadata, "run_id");
  if (header.run) metadata.erase("run_id");
  if (!metadata.empty()) header.labels = blob_of(metadata);
}

void write_client_metadata(JsonWriter& out, const CheckpointHeader& header) {
  const auto has = [&](std::string_view key) {
    return !header.client || std::ranges::count(header.client->absent, key) == 0;
  };
  out.begin_object();
  if (has("source")) out.key("source").text(name_of(header.source));
  if (has("step")) out.key("step").number(header.step);
  if (has("parents")) {
    out.key("parents").begin_object();
    for (const CheckpointRef& parent : header.parents) out.key(parent.ns).text(parent.id.text);
    out.end_object();
  }
  if (header.run) out.key("run_id").text(header.run.text);
  if (header.labels) out.raw(header.labels.bytes().substr(1, header.labels.size() - 2));
  out.end_object();
}

}  // namespace respool
