#include "gateway/mem0/filters.h"

#include <algorithm>

#include <fmt/format.h>

#include "memory/facts/dates.h"
#include "memory/facts/scope.h"

namespace respool::mem0 {
namespace {

using Conditions = std::vector<Json>;
/// Turns one operator of a field into a filter.
using Translate = std::function<Json(const std::string& op, const Json& operand)>;

Json on(const std::string& path, const std::string& op, Json operand) {
  Json filter;
  filter[path]['$' + op] = std::move(operand);
  return filter;
}

Json joined(const char* op, Conditions parts) {
  if (parts.size() == 1) return std::move(parts.front());
  Json filter = Json::object();
  if (!parts.empty()) filter[op] = std::move(parts);
  return filter;
}

Json negated(Json filter) { return {{"$not", std::move(filter)}}; }

/// A bare value asks for equality, and a bare list for any of its values.
Json read_operators(Fields& parent, const std::string& key, const std::vector<std::string>& known,
                    const Translate& translate) {
  const Json& given = parent.any(key);
  if (!given.is_object()) return translate(given.is_array() ? "in" : known.front(), given);
  if (given.empty()) parent.refuse(key, "needs an operator");
  Fields operators = parent.child(key);
  Conditions parts;
  for (const auto& item : given.items()) {
    if (std::ranges::find(known, item.key()) == known.end()) {
      // The nearest name to "nin" means the opposite.
      const std::string advice =
          item.key() == "nin" ? std::string(R"(; put "in" under "NOT")") : hint(item.key(), known);
      operators.refuse(item.key(), "is not an operator of this field" + advice);
    } else if (item.key() == "in" && !item.value().is_array()) {
      operators.refuse("in", "must be a list");
    } else {
      parts.push_back(translate(item.key(), item.value()));
    }
  }
  return joined("$and", std::move(parts));
}

Json read_id(Fields& parent, const std::string& key, const std::string& field) {
  const auto checked = [&](const Json& given) {
    const auto id = scope_id_of(given);
    if (!id) parent.refuse(key, id.error().message);
    return id.value_or("");
  };
  return read_operators(
      parent, key, {"eq", "ne", "in"}, [&](const std::string& op, const Json& operand) -> Json {
        if (op == "in") {
          std::vector<std::string> ids(operand.size());
          std::ranges::transform(operand, ids.begin(), checked);
          return on(field, op, ids);
        }
        if (operand == "*") return on(field, "exists", op == "eq");
        return op == "eq" ? Json{{field, checked(operand)}} : on(field, op, checked(operand));
      });
}

/// A day stands for all of its moments.
Json about_time(const std::string& field, const std::string& op, const Json& operand, Time first) {
  if (field == "expiration_date") return on(field, op, day_of(first));
  const bool is_day = operand.is_string() && start_of_day(operand.get_ref<const std::string&>());
  const std::string from = iso_time(first);
  const std::string to = iso_time(is_day ? first + std::chrono::days(1) - Duration(1) : first);
  if (op == "gte" || op == "lt") return on(field, op, from);
  if (op == "gt" || op == "lte") return on(field, op, to);
  Json within = joined("$and", {on(field, "gte", from), on(field, "lte", to)});
  return op == "ne" ? negated(std::move(within)) : within;
}

Json compare_time(Fields& parent, const std::string& key, const std::string& field, const std::string& op,
                  const Json& operand) {
  if (op == "in") {
    Conditions any;
    for (const Json& one : operand) any.push_back(compare_time(parent, key, field, "eq", one));
    return any.empty() ? on(field, op, Json::array()) : joined("$or", std::move(any));
  }
  const auto time = loose_time(operand);
  if (!time) parent.refuse(key, time.error().message);
  return about_time(field, op, operand, time.value_or(Time()));
}

Json read_time_field(Fields& parent, const std::string& key) {
  const std::string field = key == "timestamp" ? "created_at" : key;
  return read_operators(parent, key, {"eq", "ne", "gt", "gte", "lt", "lte", "in"},
                        [&](const std::string& op, const Json& operand) {
                          return compare_time(parent, key, field, op, operand);
                        });
}

Json read_categories(Fields& parent, const std::string& key) {
  return read_operators(parent, key, {"eq", "in", "contains"},
                        [](const std::string& op, const Json& operand) {
                          if (op == "contains") return on("categories", "icontains", operand);
                          Conditions any;
                          for (const Json& name : operand) any.push_back(on("categories", "contains", name));
                          return any.empty() ? on("id", "in", Json::array()) : joined("$or", std::move(any));
                        });
}

Json read_plain(Fields& parent, const std::string& key, const std::string& path,
                const std::vector<std::string>& known) {
  return read_operators(parent, key, known, [&](const std::string& op, const Json& operand) {
    // The store's filters would take this for the name of another field.
    if (operand.contains("$path")) parent.refuse(key, "cannot be compared with an object that has \"$path\"");
    return op == "eq" && operand == "*" ? on(path, "exists", true) : on(path, op, operand);
  });
}

Json read_metadata(Fields& parent, const std::string& key) {
  Fields metadata = parent.child(key);
  Conditions parts;
  for (const std::string& name : metadata.keys()) {
    const std::string path = "metadata." + name;
    if (name.find('.') != std::string::npos)
      metadata.refuse(name, "holds a dot, and so cannot be filtered by");
    parts.push_back(metadata.any(name).is_array()
                        ? on(path, "eq", metadata.any(name))
                        : read_plain(metadata, name, path,
                                     {"eq", "ne", "gt", "gte", "lt", "lte", "in", "contains", "icontains"}));
  }
  if (parts.empty()) parent.refuse(key, "needs at least one key");
  return joined("$and", std::move(parts));
}

Json read_filter(Fields filter);

Conditions read_branches(Fields& parent, const std::string& key) {
  Conditions branches;
  for (const Fields& branch :
       parent.any(key).is_object() ? std::vector{parent.child(key)} : parent.children(key)) {
    if (branch.json().empty()) parent.refuse(key, "cannot hold an empty filter");
    branches.push_back(read_filter(branch));
  }
  if (branches.empty()) parent.refuse(key, "needs at least one filter");
  return branches;
}

Json read_member(Fields& filter, const std::string& key) {
  if (key == "AND") return joined("$and", read_branches(filter, key));
  if (key == "OR") return joined("$or", read_branches(filter, key));
  if (key == "NOT") return negated(joined("$or", read_branches(filter, key)));
  if (kind_of_field(key)) return read_id(filter, key, key);
  if (key == "created_at" || key == "updated_at" || key == "timestamp" || key == "expiration_date")
    return read_time_field(filter, key);
  if (key == "categories") return read_categories(filter, key);
  if (key == "metadata") return read_metadata(filter, key);
  if (key == "keywords") return read_plain(filter, key, "text", {"icontains", "contains"});
  if (key == "memory_ids") return read_plain(filter, key, "id", {"eq", "in"});
  if (key == "role" || key == "actor_id") return read_plain(filter, key, key, {"eq", "ne", "in"});
  filter.refuse(key, R"(is not a field of a memory (one of its metadata goes under "metadata"))" +
                         hint(key, {"user_id", "agent_id", "app_id", "run_id", "created_at", "updated_at",
                                    "timestamp", "expiration_date", "categories", "metadata", "keywords",
                                    "memory_ids", "role", "actor_id", "AND", "OR", "NOT"}));
  return Json::object();
}

Json read_filter(Fields filter) {
  Conditions parts;
  for (const std::string& key : filter.keys()) parts.push_back(read_member(filter, key));
  return joined("$and", std::move(parts));
}

}  // namespace

Json read_selection(Fields& request, bool takes_top_level_ids) {
  Conditions parts;
  if (!request.any("filters").empty()) parts.push_back(read_filter(request.child("filters")));
  for (const ScopeKind kind : kScopeKinds) {
    const std::string field = id_field(kind);
    if (!request.has(field)) continue;
    if (!takes_top_level_ids)
      request.refuse(field, fmt::format(R"(belongs in the filters: {{"filters": {{"{}": ...}}}})", field));
    parts.push_back(read_id(request, field, field));
  }
  for (const char* key : {"metadata", "categories"}) {
    if (!request.any(key).empty()) parts.push_back(read_member(request, key));
  }
  for (const auto& [key, op] : {std::pair("start_date", "gte"), std::pair("end_date", "lte")}) {
    if (request.has(key)) parts.push_back(compare_time(request, key, "created_at", op, request.any(key)));
  }
  return joined("$and", std::move(parts));
}

}  // namespace respool::mem0
