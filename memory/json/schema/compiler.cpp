#include "memory/json/schema/compiler.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "events/limits.h"
#include "memory/json/schema/keywords.h"
#include "memory/json/schema/references.h"
#include "memory/json/values.h"

namespace respool {
namespace {

/// Appends to `pointer` the way from `value` to `part`. Only a refusal needs it, so no place is kept.
bool find_part(const Json& value, const Json* part, std::string& pointer) {
  if (&value == part) return true;
  if (!value.is_structured()) return false;
  const std::size_t size = pointer.size();
  for (const auto& item : value.items()) {
    append_pointer_step(pointer, item.key());
    if (find_part(item.value(), part, pointer)) return true;
    pointer.resize(size);
  }
  return false;
}

/// The rules that `rule` applies to the very value that it is applied to.
SchemaRule::Links rules_in_place(const SchemaRule& rule) {
  SchemaRule::Links links;
  for (const auto* link : {rule.reference, rule.negated, rule.condition, rule.then, rule.otherwise}) {
    if (link) links.push_back(link);
  }
  for (const auto* list : {&rule.all_of, &rule.any_of, &rule.one_of})
    links.insert(links.end(), list->begin(), list->end());
  for (const auto& dependent : rule.dependent_rules) links.push_back(dependent.second);
  return links;
}

class SchemaCompiler final : public SubschemaReader {
 public:
  explicit SchemaCompiler(const Json& root) : root_(root), base_(references_.add_root(root)) {}

  Result<std::shared_ptr<const SchemaRule>> compile() {
    is_draft_7_ = text_member(root_, "$schema").find("draft-07") != std::string_view::npos;
    RESPOOL_TRY(root, rule_of(root_));
    // A reference may lead to a part that has not been read, and so add more.
    for (std::size_t done = 0; done < pending_.size();) RESPOOL_CHECK(link(pending_[done++]));
    for (const Reference& reference : pending_) {
      if (!chain_length(*reference.rule, 0))
        return refuse(
            *reference.schema, "$ref",
            fmt::format(
                "leads back to itself, or through more than {} schemas, without going into the document",
                kMaxJsonDepth));
    }
    return std::shared_ptr<const SchemaRule>(rules_, root);
  }

  Result<SchemaRule::Link> rule_of(const Json& schema) override {
    if (const auto known = compiled_.find(&schema); known != compiled_.end()) return known->second;
    if (!schema.is_object() && !schema.is_boolean())
      return refuse(schema, "",
                    fmt::format("a schema is an object, true or false, not {}", kind_in_words(schema)));
    if (rules_->size() == kMaxSubschemas)
      return refuse(root_, "", fmt::format("it has more than {} subschemas", kMaxSubschemas));
    SchemaRule& rule = rules_->emplace_back();
    compiled_.emplace(&schema, &rule);
    if (schema.is_object()) {
      const std::string_view outer_base = base_;
      RESPOOL_CHECK(read_names(schema, rule));
      RESPOOL_CHECK(read_keywords(schema, rule));
      base_ = outer_base;
    } else if (!schema.get<bool>()) {
      rule.kinds = 0;
    }
    return &rule;
  }

  Result<TextPattern> pattern_of(const std::string& source) override {
    pattern_bytes_ += patterns_.insert(source).second ? source.size() : 0;
    if (pattern_bytes_ > kMaxSchemaPatternBytes)
      return fail(Code::invalid_argument,
                  fmt::format("takes the schema's patterns past {} bytes", kMaxSchemaPatternBytes));
    return TextPattern::compile(source).map_error([&](const Error& error) {
      return Error{error.code, fmt::format("cannot be enforced for {}: {}", in_brief(source), error.message)};
    });
  }

 private:
  struct Reference {
    const Json* schema;
    SchemaRule* rule;
    std::string_view base;
  };

  /// The first refusal stands, since it is the innermost.
  tl::unexpected<Error> refuse(const Json& schema, std::string_view keyword, std::string_view problem) {
    if (!refusal_) {
      std::string place = "#";
      find_part(root_, &schema, place);
      const std::string subject = keyword.empty() ? "" : in_brief(keyword) + " ";
      refusal_ =
          Error{Code::invalid_argument, fmt::format("the schema cannot be used: at {}, {}{}",
                                                    shortened(place, kMaxSchemaUriBytes), subject, problem)};
    }
    return fail(*refusal_);
  }

  Result<> read_names(const Json& schema, SchemaRule& rule) {
    const bool refers = schema.contains("$ref");
    if (const auto id = text_member(schema, "$id"); !id.empty() && !(refers && is_draft_7_)) {
      const auto base = references_.add_id(base_, id, schema);
      if (!base) return refuse(schema, "$id", base.error().message);
      base_ = *base;
    }
    for (const char* keyword : {"$anchor", "$dynamicAnchor"}) {
      if (const auto anchor = text_member(schema, keyword); !anchor.empty())
        references_.add_anchor(base_, anchor, schema);
    }
    if (refers) pending_.push_back({&schema, &rule, base_});
    return {};
  }

  Result<> read_keywords(const Json& schema, SchemaRule& rule) {
    const bool hides_siblings = is_draft_7_ && schema.contains("$ref");
    for (const auto& [keyword, value] : schema.get_ref<const Json::object_t&>()) {
      if (hides_siblings && !asserts_nothing(keyword) && keyword != "$ref")
        return refuse(schema, keyword,
                      R"(would be ignored beside "$ref" in draft 7; put the two in an "allOf")");
      if (const auto read = read_keyword(keyword, {value, schema, rule, *this}); !read)
        return refuse(schema, keyword, read.error().message);
    }
    return {};
  }

  Result<> link(Reference reference) {
    const auto target = references_.find(reference.base, text_member(*reference.schema, "$ref"));
    if (!target) return refuse(*reference.schema, "$ref", target.error().message);
    base_ = target->base;
    RESPOOL_TRY(rule, rule_of(*target->schema));
    reference.rule->reference = rule;
    return {};
  }

  /// The longest chain of rules in place from `rule`, or nothing if it is too long, as a cycle is.
  std::optional<std::size_t> chain_length(const SchemaRule& rule, std::size_t before) {
    if (before > kMaxJsonDepth) return std::nullopt;
    if (const auto known = chain_lengths_.find(&rule); known != chain_lengths_.end())
      return before + known->second > kMaxJsonDepth ? std::nullopt : std::optional(known->second);
    std::size_t longest = 0;
    for (const SchemaRule* next : rules_in_place(rule)) {
      const auto length = chain_length(*next, before + 1);
      if (!length) return std::nullopt;
      longest = std::max(longest, *length + 1);
    }
    return chain_lengths_[&rule] = longest;
  }

  const Json& root_;
  SchemaReferences references_;
  std::string_view base_;
  bool is_draft_7_ = false;
  std::shared_ptr<std::deque<SchemaRule>> rules_ = std::make_shared<std::deque<SchemaRule>>();
  std::unordered_map<const Json*, SchemaRule::Link> compiled_;
  std::vector<Reference> pending_;
  std::unordered_map<SchemaRule::Link, std::size_t> chain_lengths_;
  std::unordered_set<std::string_view> patterns_;
  std::size_t pattern_bytes_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace

Result<std::shared_ptr<const SchemaRule>> compile_rules(const Json& schema) {
  return SchemaCompiler(schema).compile();
}

}  // namespace respool
