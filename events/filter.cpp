#include "events/filter.h"

#include <algorithm>
#include <array>
#include <compare>
#include <cwctype>

#include <boost/locale/encoding_utf.hpp>

namespace respool {
namespace {

std::partial_ordering order(const Json& a, const Json& b) {
  // nlohmann compares unsigned with signed as signed, which misplaces numbers above 2^63.
  if (a.is_number() && b.is_number()) return a.get<long double>() <=> b.get<long double>();
  if (!a.is_string() || !b.is_string()) return std::partial_ordering::unordered;
  return a.get_ref<const std::string&>() <=> b.get_ref<const std::string&>();
}

bool is_equal(const Json& a, const Json& b) { return a.is_number() ? std::is_eq(order(a, b)) : a == b; }

bool is_among(const Json& value, const Json& list) {
  return list.is_array() && std::ranges::any_of(list, [&](const Json& one) { return is_equal(value, one); });
}

bool holds(const Json& whole, const Json& part) {
  if (!whole.is_string() || !part.is_string()) return is_among(part, whole);
  return whole.get_ref<const std::string&>().find(part.get_ref<const std::string&>()) != std::string::npos;
}

/// By way of upper case, which Greek's two small sigmas share.
std::wstring in_one_case(const Json& text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);  // built into glibc
  auto wide = boost::locale::conv::utf_to_utf<wchar_t>(text.get_ref<const std::string&>());
  for (wchar_t& letter : wide)
    letter = static_cast<wchar_t>(towlower_l(towupper_l(letter, unicode), unicode));
  return wide;
}

bool holds_in_any_case(const Json& whole, const Json& part) {
  if (whole.is_array())
    return std::ranges::any_of(whole, [&](const Json& element) { return holds_in_any_case(element, part); });
  return whole.is_string() && part.is_string() &&
         in_one_case(whole).find(in_one_case(part)) != std::wstring::npos;
}

std::optional<std::size_t> size_of(const LazyJson& value) {
  if (const auto size = value.list_size()) return size;
  const Json& json = value.json();
  if (json.is_object()) return json.size();
  if (!json.is_string()) return std::nullopt;
  const auto begins_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return std::ranges::count_if(json.get_ref<const std::string&>(), begins_character);
}

enum class Takes : std::uint8_t { anything, number_or_text, list };

struct Comparison {
  std::string_view name;
  Takes takes;
  bool (*holds)(const Json& field, const Json& operand);
};

constexpr auto kComparisons = std::to_array<Comparison>({
    {"$eq", Takes::anything, is_equal},
    {"$ne", Takes::anything, [](const Json& a, const Json& b) { return !is_equal(a, b); }},
    {"$gt", Takes::number_or_text, [](const Json& a, const Json& b) { return std::is_gt(order(a, b)); }},
    {"$gte", Takes::number_or_text, [](const Json& a, const Json& b) { return std::is_gteq(order(a, b)); }},
    {"$lt", Takes::number_or_text, [](const Json& a, const Json& b) { return std::is_lt(order(a, b)); }},
    {"$lte", Takes::number_or_text, [](const Json& a, const Json& b) { return std::is_lteq(order(a, b)); }},
    {"$in", Takes::list, is_among},
    {"$nin", Takes::list, [](const Json& a, const Json& b) { return !is_among(a, b); }},
    {"$contains", Takes::anything, holds},
    {"$icontains", Takes::number_or_text, holds_in_any_case},
});
constexpr const Comparison& kEquality = kComparisons[0];

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  names.reserve(kComparisons.size());
  for (const Comparison& comparison : kComparisons) names.emplace_back(comparison.name);
  names.insert(names.end(), {"$exists", "$size", "$and", "$or", "$not", "$path"});
  return names;
}

bool is_reference(const Json& value) { return value.is_object() && value.contains("$path"); }

}  // namespace

/// Turns each part of a filter into a Test. `top` says that the part is about the document, not a field.
class Filter::Reader {
 public:
  explicit Reader(std::vector<JsonPath>& paths) : paths_(paths) {}

  Test all_members(Fields object, bool top) {
    std::vector<Test> tests;
    for (const std::string& key : object.keys()) {
      tests.push_back(key.starts_with('$') ? operation(object, key, top) : field(object, key, top));
    }
    if (tests.empty() && !top) {
      return [](const LazyJson* subject, const Lookup&) { return subject->json().is_object(); };
    }
    return all_of(std::move(tests));
  }

 private:
  static Test all_of(std::vector<Test> tests) {
    return [tests = std::move(tests)](const LazyJson* subject, const Lookup& lookup) {
      return std::ranges::all_of(tests, [&](const Test& test) { return test(subject, lookup); });
    };
  }

  static Test any_of(std::vector<Test> tests) {
    return [tests = std::move(tests)](const LazyJson* subject, const Lookup& lookup) {
      return std::ranges::any_of(tests, [&](const Test& test) { return test(subject, lookup); });
    };
  }

  /// The member `key` as a condition: an object, or a value to equal.
  Test condition(Fields& parent, const std::string& key) {
    const Json& value = parent.any(key);
    if (value.is_object() && !is_reference(value)) return all_members(parent.child(key), false);
    return comparison(parent, key, kEquality);
  }

  Test field(Fields& parent, const std::string& key, bool top) {
    const JsonPath path(key);
    if (top) paths_.push_back(path);
    return [path, test = condition(parent, key)](const LazyJson* subject, const Lookup& lookup) {
      const LazyJson found = subject ? path.find(*subject) : path.find(lookup);
      return test(&found, lookup);
    };
  }

  Test operation(Fields& parent, const std::string& key, bool top) {
    if (key == "$and") return all_of(alternatives(parent, key, top));
    if (key == "$or") return any_of(alternatives(parent, key, top));
    if (key == "$not") return negation(parent, top);
    const auto* known = std::ranges::find(kComparisons, key, &Comparison::name);
    if (known == kComparisons.end() && key != "$exists" && key != "$size") {
      parent.refuse(key, key == "$path" ? "can only stand in place of a value"
                                        : "is not an operator" + hint(key, operator_names()));
      return all_of({});
    }
    if (top) parent.refuse(key, "must stand under the name of a field");
    if (key == "$exists") return existence(parent);
    return key == "$size" ? size(parent) : comparison(parent, key, *known);
  }

  std::vector<Test> alternatives(Fields& parent, const std::string& key, bool top) {
    std::vector<Test> tests;
    for (const Fields& one : parent.children(key)) {
      if (one.json().is_null()) parent.refuse(key, "cannot hold null");
      tests.push_back(all_members(one, top));
    }
    if (tests.empty()) parent.refuse(key, "needs at least one condition");
    return tests;
  }

  Test negation(Fields& parent, bool top) {
    if (top && !parent.has("$not")) parent.refuse("$not", "must be an object, not null");
    return std::not_fn(top ? all_members(parent.child("$not"), top) : condition(parent, "$not"));
  }

  static Test existence(Fields& parent) {
    if (!parent.has("$exists")) parent.refuse("$exists", "must be true or false, not null");
    return [wanted = parent.flag("$exists")](const LazyJson* subject, const Lookup&) {
      return static_cast<bool>(*subject) == wanted;
    };
  }

  Test size(Fields& parent) {
    const Json& wanted = parent.any("$size");
    if (!wanted.is_number() && !wanted.is_object()) parent.refuse("$size", "must be a number or a condition");
    return [test = condition(parent, "$size")](const LazyJson* subject, const Lookup& lookup) {
      const auto size = size_of(*subject);
      if (!size) return false;
      const LazyJson number = LazyJson::owned(*size);
      return test(&number, lookup);
    };
  }

  Test comparison(Fields& parent, const std::string& key, const Comparison& how) {
    const Json& operand = parent.any(key);
    if (is_reference(operand)) return comparison_with_field(parent.child(key), how);
    if (how.takes == Takes::list && !operand.is_array()) parent.refuse(key, "must be a list");
    if (how.takes == Takes::number_or_text && !operand.is_number() && !operand.is_string()) {
      parent.refuse(key, "must be a number or a string");
    }
    return [operand = Json(operand), &how](const LazyJson* subject, const Lookup&) {
      return how.holds(subject->json(), operand);
    };
  }

  Test comparison_with_field(Fields reference, const Comparison& how) {
    const JsonPath path = paths_.emplace_back(reference.required_text("$path"));
    reference.refuse_unknown();
    return [path, &how](const LazyJson* subject, const Lookup& lookup) {
      return how.holds(subject->json(), path.find(lookup).json());
    };
  }

  std::vector<JsonPath>& paths_;
};

Result<Filter> Filter::parse(const Json& filter) {
  const Fields fields(filter, [](const std::string&) { return "filter"; });
  Filter parsed = read(fields);
  RESPOOL_CHECK(fields.status());
  return parsed;
}

Filter Filter::read(Fields filter) {
  Filter result;
  result.test_ = Reader(result.paths_).all_members(std::move(filter), true);
  return result;
}

bool Filter::matches(const Json& document) const {
  const LazyJson top = LazyJson::borrowed(document);
  return matches(Lookup([&](std::string_view name) { return top.child(name); }));
}

bool Filter::matches(const Lookup& lookup) const { return !test_ || test_(nullptr, lookup); }

}  // namespace respool
