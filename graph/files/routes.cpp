#include "graph/files/routes.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/nodes/tools.h"

namespace respool {
namespace {

using Condition = std::function<bool(const State&, Runtime&)>;

/// Empty if the case always holds.
Condition read_condition(Fields& fields, const std::string& conversation, const Names& reads) {
  if (!fields.has("when")) return {};
  if (fields.any("when").is_string()) {
    fields.choice("when", {"tool_calls"});
    check_known(fields, "when", "channel", conversation, reads);
    return [conversation](const State& state, Runtime&) { return has_tool_calls(state, conversation); };
  }
  return [filter = ExpressionReader(reads).filter(fields, "when")](const State& state, Runtime& runtime) {
    return filter.matches(variables_of(state, runtime));
  };
}

/// One Send to each target for each element of a list.
struct FanOut {
  Names targets;
  JsonPath list;
  std::string element_name;
  Expression shared;

  Destinations operator()(const State& state, Runtime& runtime) const {
    const Lookup variables = variables_of(state, runtime);
    const LazyJson elements = list.find(variables);
    if (!elements.list_size() && !elements.json().is_null()) {
      throw NodeError({Code::invalid_update, fmt::format("\"{}\" must be a list to fan out over, not {}",
                                                         list.text(), elements.json().type_name())});
    }
    Destinations sends;
    Json arg = shared(variables);
    for (const Json& element : elements.json()) {
      arg[element_name] = element;
      for (const std::string& target : targets) sends.push_back(send(target, arg));
    }
    return sends;
  }
};

void extend(Names& names, const Names& more) {
  for (const std::string& name : more) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
}

}  // namespace

struct RouteReader::Case {
  Condition holds;
  Names targets;
  Router route;
};

RouteReader::RouteReader(GraphBuilder& builder, Names nodes) : builder_(builder), nodes_(std::move(nodes)) {}

void RouteReader::add(const std::string& from, Fields& owner, std::string_view key, const Names& reads) {
  const Json& route = owner.any(key);
  if (!route.is_object() && std::ranges::none_of(route, &Json::is_object)) {
    const Names targets = read_targets(owner, key);
    for (const std::string& target : targets) builder_.edge(from, target);
    return extend(arrivals_.by_edge, targets);
  }

  const std::string_view channel = text_member(owner.json(), "channel");
  std::vector<Case> cases;
  Names destinations;
  for (Fields& fields : route.is_object() ? std::vector{owner.child(key)} : owner.children(key)) {
    if (!cases.empty() && !cases.back().holds)
      fields.refuse("", "is never taken: the case before it has no \"when\"");
    cases.push_back(read_case(fields, std::string(channel.empty() ? "messages" : channel), reads));
    extend(destinations, cases.back().targets);
  }
  if (cases.back().holds) extend(destinations, {kEnd});
  const auto first_that_holds = [cases = std::move(cases)](const State& state, Runtime& runtime) {
    const auto taken =
        std::ranges::find_if(cases, [&](const Case& one) { return !one.holds || one.holds(state, runtime); });
    return taken == cases.end() ? Destinations() : taken->route(state, runtime);
  };
  builder_.conditional_edge(from, first_that_holds, std::move(destinations));
}

void RouteReader::add_barrier(const std::string& to, Fields& node) {
  if (!node.has("wait_for")) return;
  Names from = known_names(node, "wait_for", "node", nodes_);
  if (from.empty()) node.refuse("wait_for", "needs at least one node");
  builder_.barrier(std::move(from), to);
  extend(arrivals_.by_edge, {to});
}

RouteReader::Case RouteReader::read_case(Fields& fields, const std::string& conversation,
                                         const Names& reads) {
  Case read{read_condition(fields, conversation, reads), read_targets(fields, "to")};
  if (fields.has("each")) {
    read.route = read_sends(fields, read.targets, reads);
  } else {
    Destinations targets(read.targets.begin(), read.targets.end());
    read.route = [targets = std::move(targets)](const State&, Runtime&) { return targets; };
    extend(arrivals_.by_edge, read.targets);
  }
  fields.refuse_unknown();
  if (read.targets.empty()) fields.refuse("to", "is required");
  return read;
}

Router RouteReader::read_sends(Fields& fields, const Names& targets, const Names& reads) {
  const ExpressionReader expressions(reads);
  FanOut fan_out{targets, expressions.path(fields, "each"), fields.text("as", "item"),
                 expressions.object(fields, "with")};
  Names sent = fields.child("with").keys();
  sent.push_back(fan_out.element_name);
  for (const std::string& name : sent) {
    check_variable_name(fields, name == fan_out.element_name ? "as" : "with", name);
  }
  for (const std::string& target : targets) {
    if (target == kEnd) fields.refuse("to", "cannot be the end when \"each\" is given");
    extend(arrivals_.by_send[target], sent);
  }
  return fan_out;
}

Names RouteReader::read_targets(Fields& fields, std::string_view key) {
  Names known = nodes_;
  known.emplace_back(kEnd);
  return known_names(fields, key, "node", known);
}

}  // namespace respool
