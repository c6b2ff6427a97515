#include "memory/json/schema/checker.h"

#include <algorithm>
#include <ctime>
#include <numeric>

#include <fmt/format.h>

#include "events/limits.h"
#include "memory/json/schema/alternatives.h"
#include "memory/json/values.h"

namespace respool {
namespace {

// Reading the clock is a system call, which a document of the usual size never makes.
constexpr std::size_t kStepsPerClockReading = 2048;
constexpr std::size_t kStepsPerSearch = 32;
constexpr std::size_t kTextBytesPerStep = 64;
constexpr std::size_t kMaxViolationBytes = 1000;
constexpr std::size_t kMaxRememberedVerdicts = 1 << 20;

std::chrono::nanoseconds thread_cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

std::size_t code_points_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; }));
}

std::string choices_in_words(const std::vector<Json>& choices) {
  if (choices.empty()) return "is not allowed";
  return fmt::format("must be {}{}", choices.size() > 1 ? "one of " : "", listed_in_brief(choices));
}

/// Where violations go, and the place of the value at hand.
struct ViolationReport {
  std::vector<Violation> violations;
  std::string pointer;
};

/// Which members or elements some rule has judged, by position.
using EvaluatedChildren = std::vector<bool>;

}  // namespace

/// One rule applied to one value. With no report it stops at the first fault and words nothing.
class SchemaChecker::Visit {
 public:
  /// If the value fits, adds to `evaluated` the children that the rule judged.
  static bool run(SchemaChecker& checker, const SchemaRule& rule, const Json& value, ViolationReport* report,
                  EvaluatedChildren* evaluated) {
    if (checker.depth_ == kMaxSchemaCheckDepth)
      checker.given_up_ = "is nested too deeply to be checked against this schema";
    if (!checker.spend(1)) return false;
    Visit visit(checker, rule, value, report);
    const bool tracks = evaluated || rule.unevaluated_items || rule.unevaluated_properties;
    if (tracks && value.is_structured()) visit.evaluated_.resize(value.size());
    checker.spend(visit.evaluated_.size());
    ++checker.depth_;
    visit.check();
    --checker.depth_;
    for (std::size_t i = 0; evaluated && (visit.fits_ || report) && i < visit.evaluated_.size(); ++i) {
      if (visit.evaluated_[i]) (*evaluated)[i] = true;
    }
    return visit.fits_;
  }

 private:
  Visit(SchemaChecker& checker, const SchemaRule& rule, const Json& value, ViolationReport* report)
      : checker_(checker), rule_(rule), value_(value), report_(report) {}

  void check() {
    if ((rule_.kinds & kind_of(value_)) == 0) return reject_kind(rule_.kinds);
    if (rule_.choices) check_choices();
    if (value_.is_string()) check_text(value_.get_ref<const std::string&>());
    if (is_numeric(value_)) check_number();
    if (value_.is_array()) check_array(value_.get_ref<const Json::array_t&>());
    if (value_.is_object()) check_object(value_.get_ref<const Json::object_t&>());
    if (!is_settled()) check_in_place();
    if (!is_settled() && !evaluated_.empty()) check_unevaluated();
  }

  // Faults

  bool is_settled() const {
    return !checker_.given_up_.empty() || (report_ ? report_->violations.size() >= kMaxViolations : !fits_);
  }

  /// `words` makes the message. The fault is the value's, or that of its member `key`.
  template <class Words>
  void reject(Words words, const std::string* key = nullptr) {
    fits_ = false;
    if (is_settled()) return;
    Violation violation{report_->pointer, shortened(words(), kMaxViolationBytes)};
    if (key) append_pointer_step(violation.path, *key);
    const auto is_same = [&](const Violation& v) {
      return v.path == violation.path && v.message == violation.message;
    };
    if (std::ranges::none_of(report_->violations, is_same))
      report_->violations.push_back(std::move(violation));
    checker_.spend(kStepsPerSearch);
  }

  void reject_kind(unsigned kinds) {
    reject([&] {
      return kinds == 0 ? "is not allowed"
                        : fmt::format("must be {}, not {}", kinds_in_words(kinds), kind_in_words(value_));
    });
  }

  void check_count(std::size_t count, SchemaRule::CountRange range, std::string_view things) {
    const bool has_few = count < range.least;
    if (!has_few && count <= range.most) return;
    reject([&] {
      return fmt::format("must have at {} {} {}, not {}", has_few ? "least" : "most",
                         has_few ? range.least : range.most, things, count);
    });
  }

  // Scalars

  void check_choices() {
    if (value_.is_structured()) checker_.spend(kStepsPerSearch);
    if (!is_among(*rule_.choices, value_)) reject([&] { return choices_in_words(*rule_.choices); });
  }

  void check_number() {
    if (value_.is_binary()) checker_.spend(value_.get_binary().size());
    const auto check_bound = [&](const Json& bound, bool (*holds)(std::partial_ordering),
                                 std::string_view relation) {
      if (!bound.is_null() && !holds(compare_values(value_, bound)))
        reject([&] { return fmt::format("must be {} {}", relation, in_brief(bound)); });
    };
    check_bound(rule_.minimum, [](std::partial_ordering order) { return order >= 0; }, "at least");
    check_bound(rule_.maximum, [](std::partial_ordering order) { return order <= 0; }, "at most");
    check_bound(
        rule_.exclusive_minimum, [](std::partial_ordering order) { return order > 0; }, "greater than");
    check_bound(rule_.exclusive_maximum, [](std::partial_ordering order) { return order < 0; }, "less than");
    if (!rule_.multiple_of.is_null() && !is_multiple_of(value_, rule_.multiple_of))
      reject([&] { return "must be a multiple of " + in_brief(rule_.multiple_of); });
  }

  void check_text(const std::string& text) {
    checker_.spend(text.size() / kTextBytesPerStep);
    if (rule_.length.least > 0 || rule_.length.most < text.size())
      check_count(code_points_in(text), rule_.length, "characters");
    // A format says it better than the long pattern that Zod puts beside it.
    if (rule_.format && !has_format(*rule_.format, text))
      return reject([&] { return fmt::format("must be {}", rule_.format->expected); });
    if (rule_.pattern && !is_settled() && !checker_.matches(*rule_.pattern, text))
      reject([&] { return "must match the pattern " + rule_.pattern->source(); });
  }

  bool has_format(const TextFormat& format, std::string_view text) {
    if (format.pattern && !checker_.matches(*format.pattern, text)) return false;
    return !format.test || (checker_.spend(text.size()) && format.test(text));
  }

  // Arrays and objects

  /// The child is at `position`, and is a member if it has a `key`.
  void check_child(const SchemaRule& rule, const Json& child, std::size_t position, const std::string* key) {
    if (!evaluated_.empty()) evaluated_[position] = true;
    if (checker_.fits(rule, child)) return;
    fits_ = false;
    if (is_settled()) return;
    const std::size_t size = report_->pointer.size();
    append_pointer_step(report_->pointer, key ? *key : std::to_string(position));
    run(checker_, rule, child, report_, nullptr);
    report_->pointer.resize(size);
  }

  void check_array(const Json::array_t& elements) {
    check_count(elements.size(), rule_.item_count, "items");
    for (std::size_t i = 0; i < elements.size() && rule_.item_rule(i) && !is_settled(); ++i)
      check_child(*rule_.item_rule(i), elements[i], i, nullptr);
    if (rule_.contains && !is_settled()) check_contains(elements);
    if (rule_.has_unique_items && !is_settled()) check_unique(elements);
  }

  void check_contains(const Json::array_t& elements) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (!checker_.fits(*rule_.contains, elements[i])) continue;
      ++count;
      if (!evaluated_.empty()) evaluated_[i] = true;
    }
    check_count(count, rule_.contained_count, R"(items that fit "contains")");
  }

  void check_unique(const Json::array_t& elements) {
    if (elements.size() < 2 || !checker_.spend(extent_of(value_).bytes / sizeof(Json))) return;
    const auto compare = [&](std::size_t a, std::size_t b) {
      return compare_values(elements[a], elements[b]);
    };
    std::vector<std::size_t> order(elements.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return compare(a, b) < 0; });
    const auto twin =
        std::ranges::adjacent_find(order, [&](std::size_t a, std::size_t b) { return compare(a, b) == 0; });
    if (twin != order.end())
      reject([&] {
        return fmt::format("must have no item twice, but items {} and {} are equal", twin[0], twin[1]);
      });
  }

  void check_object(const Json::object_t& members) {
    checker_.spend(members.size() + rule_.required.size() + rule_.dependent_required.size() +
                   rule_.dependent_rules.size());
    check_count(members.size(), rule_.property_count, "members");
    for (const std::string& key : rule_.required) {
      if (!members.contains(key)) reject([] { return "is required"; }, &key);
    }
    for (const auto& need : rule_.dependent_required) {
      if (members.contains(need.first) && !members.contains(need.second))
        reject([&] { return "is required beside " + in_brief(need.first); }, &need.second);
    }
    std::size_t position = 0;
    for (const auto& [key, child] : members) {
      if (is_settled()) return;
      if (rule_.property_names) check_key(key);
      check_member(key, child, position++);
    }
  }

  void check_key(const std::string& key) {
    const Json& name = checker_.key_values_.try_emplace(&key, key).first->second;
    if (!checker_.fits(*rule_.property_names, name))
      reject([&] { return "has a name that " + first_fault(*rule_.property_names, name); }, &key);
  }

  void check_member(const std::string& key, const Json& child, std::size_t position) {
    const auto property = rule_.properties.find(key);
    bool is_declared = property != rule_.properties.end();
    if (is_declared) check_child(*property->second, child, position, &key);
    for (const auto& [pattern, rule] : rule_.pattern_properties) {
      if (!checker_.matches(pattern, key)) continue;
      is_declared = true;
      check_child(*rule, child, position, &key);
    }
    if (is_declared || !rule_.additional_properties) return;
    if (rule_.additional_properties->kinds != 0)
      return check_child(*rule_.additional_properties, child, position, &key);
    reject([&] { return "is not allowed" + declared_keys_in_words(); }, &key);
  }

  std::string declared_keys_in_words() const {
    std::vector<Json> keys;
    keys.reserve(rule_.properties.size() + rule_.pattern_properties.size());
    for (const auto& property : rule_.properties) keys.emplace_back(property.first);
    for (const auto& patterned : rule_.pattern_properties) keys.emplace_back(patterned.first.source());
    return keys.empty() ? "" : "; the keys here are " + listed_in_brief(keys);
  }

  void check_unevaluated() {
    const SchemaRule* rule = value_.is_array() ? rule_.unevaluated_items : rule_.unevaluated_properties;
    std::size_t position = 0;
    for (auto child = value_.begin(); rule && child != value_.end() && !is_settled(); ++child, ++position) {
      if (!evaluated_[position])
        check_child(*rule, *child, position, value_.is_object() ? &child.key() : nullptr);
    }
  }

  // Other rules for the same value

  EvaluatedChildren* tracked() { return evaluated_.empty() ? nullptr : &evaluated_; }
  bool also_fits(const SchemaRule& rule) { return run(checker_, rule, value_, nullptr, tracked()); }

  void require(const SchemaRule* rule) {
    if (rule && !is_settled() && !run(checker_, *rule, value_, report_, tracked())) fits_ = false;
  }

  void check_in_place() {
    if (rule_.reference) check_reference();
    for (const SchemaRule* rule : rule_.all_of) require(rule);
    if (!rule_.any_of.empty() && count_fitting(rule_.any_of, 1) == 0) reject_alternatives(rule_.any_of);
    if (!rule_.one_of.empty()) check_one_of();
    if (rule_.negated && checker_.fits(*rule_.negated, value_))
      reject([] { return R"(must not fit the schema under "not")"; });
    if (rule_.condition) require(also_fits(*rule_.condition) ? rule_.then : rule_.otherwise);
    for (const auto& [key, rule] : rule_.dependent_rules) {
      if (value_.contains(key)) require(rule);
    }
  }

  void check_reference() {
    if (tracked()) return require(rule_.reference);
    const std::pair key(rule_.reference, &value_);
    auto known = checker_.referred_verdicts_.find(key);
    if (known == checker_.referred_verdicts_.end()) {
      const bool verdict = checker_.fits(*rule_.reference, value_);
      if (checker_.referred_verdicts_.size() == kMaxRememberedVerdicts) checker_.referred_verdicts_.clear();
      known = checker_.referred_verdicts_.emplace(key, verdict).first;
    }
    if (known->second) return;
    fits_ = false;
    require(rule_.reference);
  }

  /// Stops at `enough`, unless each alternative that fits has children to mark.
  std::size_t count_fitting(const SchemaRule::Links& alternatives, std::size_t enough) {
    std::size_t count = 0;
    for (const SchemaRule* alternative : alternatives) {
      if (also_fits(*alternative) && ++count >= enough && !tracked()) break;
    }
    return count;
  }

  void check_one_of() {
    const std::size_t count = count_fitting(rule_.one_of, 2);
    if (count == 0) reject_alternatives(rule_.one_of);
    if (count > 1) reject([] { return R"(must fit only one alternative of "oneOf", but fits several)"; });
  }

  /// Gives the faults of the alternative that was meant, since "fits none" tells a model nothing.
  void reject_alternatives(const SchemaRule::Links& alternatives) {
    fits_ = false;
    if (is_settled()) return;
    const SchemaRule::Links candidates = of_fitting_kind(alternatives, value_);
    if (candidates.empty()) {
      unsigned kinds = 0;
      for (const SchemaRule* alternative : alternatives) kinds |= referent_of(*alternative).kinds;
      reject_kind(kinds);
    } else if (candidates.size() > 1 && !value_.is_structured()) {
      reject([&] { return faults_of_each(candidates); });
    } else if (const auto tag = unknown_tag(candidates, value_)) {
      reject([&] { return choices_in_words(tag->choices); }, &tag->key);
    } else {
      require(&closest_alternative(candidates, value_));
    }
  }

  std::string faults_of_each(const SchemaRule::Links& alternatives) {
    std::string faults;
    for (const SchemaRule* alternative : alternatives) {
      if (faults.size() > kMaxViolationBytes) break;
      faults += (faults.empty() ? "" : ", or ") + first_fault(*alternative, value_);
    }
    return faults;
  }

  std::string first_fault(const SchemaRule& rule, const Json& scalar) {
    ViolationReport report;
    run(checker_, rule, scalar, &report, nullptr);
    return report.violations.empty() ? "" : report.violations.front().message;
  }

  SchemaChecker& checker_;
  const SchemaRule& rule_;
  const Json& value_;
  ViolationReport* report_;
  EvaluatedChildren evaluated_;  // empty unless some rule asks what is unevaluated
  bool fits_ = true;
};

std::vector<Violation> SchemaChecker::violations(const SchemaRule& rule, const Json& document) {
  if (fits(rule, document) && given_up_.empty()) return {};
  ViolationReport report;
  Visit::run(*this, rule, document, &report, nullptr);
  if (report.violations.empty()) report.violations.push_back({"", std::string(given_up_)});
  return std::move(report.violations);
}

bool SchemaChecker::fits(const SchemaRule& rule, const Json& value) {
  return Visit::run(*this, rule, value, nullptr, nullptr);
}

bool SchemaChecker::matches(const TextPattern& pattern, std::string_view text) {
  if (!spend(kStepsPerSearch + text.size() / kTextBytesPerStep)) return false;
  const auto is_found = pattern.search(text, [this] { return has_time(); });
  if (!is_found) given_up_ = "has a text that is too long or too slow to match against its pattern";
  return is_found.value_or(false);
}

bool SchemaChecker::spend(std::size_t steps) {
  steps_since_clock_ += steps;
  if (steps_since_clock_ >= kStepsPerClockReading && given_up_.empty() && !has_time())
    given_up_ = "takes too long to check against this schema";
  return given_up_.empty();
}

bool SchemaChecker::has_time() {
  steps_since_clock_ = 0;
  const auto now = thread_cpu_time();
  if (!deadline_) deadline_ = now + std::chrono::milliseconds(kMaxSchemaCheckMilliseconds);
  return now < *deadline_;
}

}  // namespace respool
