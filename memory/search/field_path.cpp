#include "memory/search/field_path.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "events/limits.h"

namespace respool {
namespace {

void append_readable(std::string& out, const Json& value) {
  if (value.is_string()) {
    out += value.get_ref<const std::string&>();
  } else if (value.is_structured()) {
    std::string_view separator;
    for (auto child = value.begin(); child != value.end(); ++child) {
      if (child->is_null()) continue;
      out += std::exchange(separator, value.is_object() ? "\n" : ", ");
      if (value.is_object()) out.append(child.key()).append(": ");
      append_readable(out, *child);
    }
  } else if (!value.is_null()) {
    append_json(out, value);
  }
}

}  // namespace

class FieldPath::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Result<FieldPath> whole() {
    RESPOOL_TRY(parsed, path(0));
    if (!rest_.empty()) return mistake(fmt::format("an unexpected '{}'", rest_.front()));
    return parsed;
  }

 private:
  Result<FieldPath> path(std::size_t depth) {
    if (depth > kMaxJsonDepth) return mistake("too many braces");
    FieldPath parsed;
    do {
      RESPOOL_TRY(next, take('[') ? element() : take('{') ? choice(depth) : name(depth > 0));
      parsed.steps_.push_back(std::move(next));
    } while (take('.') || rest_.starts_with('[') || rest_.starts_with('{'));
    return parsed;
  }

  Result<Step> name(bool in_braces) {
    std::string_view word = take_until(in_braces ? ".[]{}," : ".[]{}");
    while (in_braces && word.ends_with(' ')) word.remove_suffix(1);
    if (word.empty()) return mistake("an empty name");
    return Step{.kind = word == "*" ? Step::Kind::each_child : Step::Kind::member, .name = std::string(word)};
  }

  Result<Step> element() {
    const std::string_view inside = take_until("]");
    if (!take(']')) return mistake("a '[' with no ']'");
    if (inside == "*") return Step{.kind = Step::Kind::each_element};
    Step step{.kind = Step::Kind::element};
    const auto [stop, error] = std::from_chars(inside.data(), inside.data() + inside.size(), step.index);
    if (error != std::errc() || stop != inside.data() + inside.size())
      return mistake("an index that is neither a whole number nor *");
    return step;
  }

  Result<Step> choice(std::size_t depth) {
    Step step{.kind = Step::Kind::choice};
    do {
      skip_spaces();
      RESPOOL_TRY(option, path(depth + 1));
      step.choices.push_back(std::move(option));
      skip_spaces();
    } while (take(','));
    if (!take('}')) return mistake("a '{' with no '}'");
    return step;
  }

  bool take(char expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_spaces() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  }

  tl::unexpected<Error> mistake(std::string_view what) const {
    return fail(Code::invalid_argument, fmt::format("the field path {} has {}", to_text(text_), what));
  }

  std::string_view text_;
  std::string_view rest_;
};

Result<FieldPath> FieldPath::parse(std::string_view text) {
  if (text.empty() || text == "$") return FieldPath();
  return Parser(text).whole();
}

void FieldPath::collect(const Json& value, std::vector<std::string>& texts) const {
  for (const Json* match : find(value)) {
    std::string text;
    append_readable(text, *match);
    if (!text.empty()) texts.push_back(std::move(text));
  }
}

std::vector<const Json*> FieldPath::find(const Json& value) const {
  std::vector<const Json*> found = {&value};
  for (const Step& step : steps_) {
    for (const Json* from : std::exchange(found, {})) follow(step, *from, found);
    // Choices that overlap, such as {a,a}.{b,b}, would double the matches at each step.
    if (step.kind == Step::Kind::choice) {
      std::unordered_set<const Json*> seen;
      std::erase_if(found, [&](const Json* match) { return !seen.insert(match).second; });
    }
  }
  return found;
}

void FieldPath::follow(const Step& step, const Json& from, std::vector<const Json*>& found) {
  switch (step.kind) {
    case Step::Kind::member: found.push_back(&member(from, step.name)); break;
    case Step::Kind::element: {
      const auto size = static_cast<std::int64_t>(from.is_array() ? from.size() : 0);
      const std::int64_t index = step.index < 0 ? size + step.index : step.index;
      if (index >= 0 && index < size) found.push_back(&from[index]);
      break;
    }
    case Step::Kind::each_element:
    case Step::Kind::each_child:
      if (from.is_array() || (from.is_object() && step.kind == Step::Kind::each_child)) {
        for (const Json& child : from) found.push_back(&child);
      }
      break;
    case Step::Kind::choice:
      for (const FieldPath& choice : step.choices) std::ranges::copy(choice.find(from), back_inserter(found));
      break;
  }
}

}  // namespace respool
