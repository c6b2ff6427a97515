#include "memory/extraction/draft.h"

#include <algorithm>

#include <fmt/format.h>

#include "memory/json/patch.h"

namespace respool {
namespace {

/// A model that appends to a list which the document lacks means to begin it.
void begin_missing_list(Json& document, const Json& operation) try {
  const std::string_view path = text_member(operation, "path");
  if (text_member(operation, "op") != "add" || !path.ends_with("/-")) return;
  const Json::json_pointer list = Json::json_pointer(std::string(path)).parent_pointer();
  if (list.empty()) return;
  Json& owner = document.at(list.parent_pointer());
  if (owner.is_object() && member(owner, list.back()).is_null()) owner[list.back()] = Json::array();
} catch (const Json::exception&) {
  return;  // applying the patch says what is wrong with the path
}

bool is_rewrite(const Json& operations) {
  if (operations.size() != 1) return false;
  const Json& only = operations.front();
  const std::string_view op = text_member(only, "op");
  return (op == "replace" || op == "add") && member(only, "path").is_string() &&
         text_member(only, "path").empty() && member(only, "value").is_object();
}

/// Known by this alone, a field is still known when a patch moves the elements of a list around it.
std::string last_step(const std::string& path) { return path.substr(path.rfind('/')); }

Result<> merge_without_loss(Json& stored, const Json& given, const Json::json_pointer& path) {
  if (stored.is_object() && given.is_object()) {
    for (const auto& item : given.items()) {
      if (!item.value().is_null())
        RESPOOL_CHECK(merge_without_loss(stored[item.key()], item.value(), path / item.key()));
    }
    return {};
  }
  if (stored.is_array() && given.is_array()) {
    const std::set<Json> kept(given.begin(), given.end());
    if (!std::ranges::all_of(stored, [&](const Json& element) { return kept.contains(element); })) {
      return fail(
          Code::extraction_failed,
          fmt::format("a rewrite would drop elements of \"{}\"; change it with a patch", path.to_string()));
    }
  }
  stored = given;
  return {};
}

}  // namespace

Draft::Draft(std::string id, std::string type_name, const DocumentType* type, Json value)
    : id(std::move(id)), type_name(std::move(type_name)), type(type), value_(std::move(value)) {
  if (!type) return;
  for (const std::string& path : type->schema.undeclared(value_)) tolerated_.insert(last_step(path));
}

Draft::Draft(std::string id, const DocumentType& type, Json value)
    : id(std::move(id)), type_name(type.name), type(&type), is_new(true) {
  replace(std::move(value));
}

bool Draft::patch(const Result<Json>& operations) {
  if (!operations) {
    refuse(operations.error().message);
    return true;
  }
  if (!is_new && is_rewrite(*operations)) {
    absorb(member(operations->front(), "value"));
    return true;
  }
  // In a repair, a model often sends again what has been applied, which would append it twice.
  Json fresh = Json::array();
  std::ranges::copy_if(*operations, std::back_inserter(fresh),
                       [&](const Json& operation) { return !earlier_operations_.contains(operation); });
  if (fresh.empty()) return false;
  Json document = value_;
  for (const Json& operation : fresh) begin_missing_list(document, operation);
  if (auto patched = apply_patch(std::move(document), fresh)) {
    accept(std::move(*patched));
    operations_.insert(operations_.end(), fresh.begin(), fresh.end());
  } else {
    refuse(patched.error().message);
  }
  return true;
}

void Draft::absorb(const Json& whole) {
  Json merged = value_;
  const Result<> outcome = merge_without_loss(merged, whole, Json::json_pointer());
  outcome ? accept(std::move(merged)) : refuse(outcome.error().message);
}

void Draft::replace(Json value) {
  earlier_operations_.clear();
  accept(type->schema.with_defaults(std::move(value)));
}

void Draft::remove() {
  is_removed = true;
  refusals_.clear();
  new_refusals_.clear();
  violations_.clear();
  is_edited_ = false;
}

void Draft::accept(Json value) {
  value_ = std::move(value);
  is_edited_ = true;
  refusals_.clear();
}

void Draft::refuse(std::string problem) {
  refusals_.clear();
  new_refusals_.push_back(std::move(problem));
}

void Draft::end_round() {
  std::ranges::move(std::exchange(new_refusals_, {}), std::back_inserter(refusals_));
  for (Json& operation : std::exchange(operations_, {})) earlier_operations_.insert(std::move(operation));
  if (!std::exchange(is_edited_, false)) return;
  violations_.clear();
  if (!value_.is_object()) violations_.emplace_back("the document must be an object");
  if (!type) return;
  for (const auto& [path, message] : type->schema.check(value_))
    violations_.push_back(fmt::format("{}: {}", path.empty() ? "the document" : path, message));
  for (const std::string& path : type->schema.undeclared(value_)) {
    if (!tolerated_.contains(last_step(path))) violations_.push_back(path + ": the schema has no such field");
  }
}

std::vector<std::string> Draft::unknown_fields() const {
  return tolerated_.empty() || is_removed ? std::vector<std::string>() : type->schema.undeclared(value_);
}

std::vector<std::string> Draft::problems() const {
  std::vector<std::string> all = refusals_;
  all.insert(all.end(), violations_.begin(), violations_.end());
  return all;
}

}  // namespace respool
