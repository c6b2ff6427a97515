// nlohmann's own patch() aborts on some paths, bounds nothing, and has errors that name no operation.

#include "memory/json/patch.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "events/limits.h"
#include "memory/json/values.h"

namespace respool {
namespace {

using PatchPath = std::span<const std::string>;

std::string place_in_words(PatchPath path) {
  std::string pointer;
  for (const std::string& step : path) append_pointer_step(pointer, step);
  return path.empty() ? "the document" : in_brief(pointer);
}

/// Says what `parent` has instead of the last step of `path`.
Error nothing_at(const Json& parent, PatchPath path) {
  const std::string place = place_in_words(path.first(path.size() - 1));
  const std::string step = in_brief(path.back());
  std::string problem;
  if (parent.is_array()) {
    const std::string indexes =
        parent.empty() ? "" : fmt::format("its indexes are 0 to {}, and ", parent.size() - 1);
    problem = fmt::format(R"({} is an array of length {}, with no index {}; {}"add" at "-" appends to it)",
                          place, parent.size(), step, indexes);
  } else if (parent.is_object()) {
    std::vector<Json> keys;
    for (const auto& item : parent.items()) keys.emplace_back(item.key());
    problem = fmt::format(R"({} has no key {}; {}, and "add" makes a new one)", place, step,
                          keys.empty() ? "it is empty" : "its keys are " + listed_in_brief(keys));
  } else {
    problem = fmt::format(R"({} is {}, so there is no {} in it; "replace" it as a whole)", place,
                          kind_in_words(parent), step);
  }
  return {Code::invalid_argument, std::move(problem)};
}

Result<std::vector<std::string>> path_member(const Json& operation, std::string_view key) {
  if (member(operation, key).is_string()) return pointer_steps(text_member(operation, key));
  return fail(Code::invalid_argument, fmt::format(R"(it needs "{}", a JSON Pointer such as "/name")", key));
}

Result<> check_nesting(PatchPath path, const Extent& value) {
  if (path.size() + value.depth <= kMaxJsonDepth) return {};
  return fail(Code::too_large,
              fmt::format("the document would be nested more than {} levels deep", kMaxJsonDepth));
}

class Patcher {
 public:
  explicit Patcher(Json& document) : document_(document) {}

  Result<> apply(const Json& operation) {
    const std::string_view op = text_member(operation, "op");
    const bool takes_value = op == "add" || op == "replace" || op == "test";
    if (!takes_value && op != "remove" && op != "move" && op != "copy")
      return fail(
          Code::invalid_argument,
          R"(it must be an object whose "op" is "add", "remove", "replace", "move", "copy" or "test")");
    RESPOOL_TRY(path, path_member(operation, "path"));
    if (op == "remove") return take(path).map([](const Json&) {});
    if (!takes_value) {
      RESPOOL_TRY(from, path_member(operation, "from"));
      return op == "move" ? move(from, path) : copy(from, path);
    }
    if (!operation.contains("value")) return fail(Code::invalid_argument, R"(it needs a "value")");
    const Json& value = member(operation, "value");
    if (op == "test") return test(path, value);
    RESPOOL_CHECK(check_nesting(path, extent_of(value)));
    return op == "add" ? add(path, value) : replace(path, value);
  }

 private:
  Result<Json*> find(PatchPath path) {
    const Json* at = &document_;
    for (std::size_t i = 0; i < path.size(); ++i) {
      const Json* child = child_at(*at, path[i]);
      if (!child) return fail(nothing_at(*at, path.first(i + 1)));
      at = child;
    }
    return const_cast<Json*>(at);  // it is part of document_
  }

  Result<> add(PatchPath path, Json value) {
    if (path.empty()) return replace(path, std::move(value));
    RESPOOL_TRY(parent, find(path.first(path.size() - 1)));
    const std::string& step = path.back();
    if (parent->is_object()) {
      (*parent)[step] = std::move(value);
    } else if (parent->is_array() && (step == "-" || step == std::to_string(parent->size()))) {
      parent->push_back(std::move(value));
    } else if (const Json* next = child_at(*parent, step)) {
      auto& elements = parent->get_ref<Json::array_t&>();
      const auto position = elements.begin() + (next - elements.data());
      RESPOOL_CHECK(spend(static_cast<std::size_t>(elements.end() - position)));
      elements.insert(position, std::move(value));
    } else {
      return fail(nothing_at(*parent, path));
    }
    return {};
  }

  Result<Json> take(PatchPath path) {
    if (path.empty()) return fail(Code::invalid_argument, "the whole document cannot be removed");
    RESPOOL_TRY(target, find(path));
    RESPOOL_TRY(parent, find(path.first(path.size() - 1)));
    Json value = std::move(*target);
    if (parent->is_object()) {
      parent->erase(path.back());
    } else {
      const auto index = static_cast<std::size_t>(target - &parent->front());
      RESPOOL_CHECK(spend(parent->size() - index));
      parent->erase(index);
    }
    return value;
  }

  Result<> replace(PatchPath path, Json value) {
    RESPOOL_TRY(target, find(path));
    *target = std::move(value);
    return {};
  }

  Result<> test(PatchPath path, const Json& value) {
    RESPOOL_TRY(target, find(path));
    if (compare_values(*target, value) == 0) return {};
    return fail(Code::invalid_argument, fmt::format("{} has another value", place_in_words(path)));
  }

  Result<> copy(PatchPath from, PatchPath path) {
    RESPOOL_TRY(source, find(from));
    RESPOOL_CHECK(make_room(path, *source));
    return add(path, *source);
  }

  Result<> move(PatchPath from, PatchPath path) {
    if (std::ranges::equal(from, path)) return find(from).map([](const Json*) {});
    const bool goes_deeper = path.size() > from.size();
    if (goes_deeper && std::ranges::equal(from, path.first(from.size())))
      return fail(Code::invalid_argument,
                  fmt::format("{} cannot be moved into itself", place_in_words(from)));
    RESPOOL_TRY(value, take(from));
    if (goes_deeper) RESPOOL_CHECK(make_room(path, value));
    return add(path, std::move(value));
  }

  Result<> make_room(PatchPath path, const Json& value) {
    const Extent extent = extent_of(value);
    RESPOOL_CHECK(spend(extent.bytes));
    return check_nesting(path, extent);
  }

  /// Counts the work that a patch's own size does not bound: bytes copied, and elements shifted.
  Result<> spend(std::size_t work) {
    work_ += work;
    if (work_ <= kMaxPatchWorkBytes) return {};
    return fail(Code::too_large,
                fmt::format("the patch copies or moves more than {} MiB", kMaxPatchWorkBytes / kMebibyte));
  }

  Json& document_;
  std::size_t work_ = 0;
};

std::string operation_in_words(const Json& operation) {
  std::string words;
  for (const char* key : {"op", "from", "path"}) {
    if (member(operation, key).is_string())
      words += fmt::format("{}{} {}", words.empty() ? " (" : ", ", key, in_brief(member(operation, key)));
  }
  return words.empty() ? words : words + ")";
}

}  // namespace

Result<Json> apply_patch(Json document, const Json& patch) {
  if (!patch.is_array())
    return fail(Code::invalid_argument,
                fmt::format("a patch is an array of operations, not {}", kind_in_words(patch)));
  if (patch.size() > kMaxPatchOperations)
    return fail(Code::too_large, fmt::format("a patch has at most {} operations", kMaxPatchOperations));
  Patcher patcher(document);
  for (std::size_t i = 0; i < patch.size(); ++i) {
    if (const auto applied = patcher.apply(patch[i]); !applied) {
      return fail(applied.error().code,
                  fmt::format("operation {} of {}{} failed, so none was applied: {}", i + 1, patch.size(),
                              operation_in_words(patch[i]), applied.error().message));
    }
  }
  return document;
}

}  // namespace respool
