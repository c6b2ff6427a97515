#include "graph/runtime.h"

#include "events/fields.h"

namespace respool {
namespace {

bool is_finished(const Effect* effect) { return effect && (effect->result || effect->error); }

Json unwrap(const Effect& effect) {
  if (effect.error) throw NodeError(*effect.error);
  return json_of(effect.result);
}

/// What a read returned, from an effect that holds its items or its error.
Json read_from_record(const StoreOperation& read, const Effect& effect) {
  if (effect.error || std::holds_alternative<ListNamespaces>(read)) return unwrap(effect);
  const List items = effect.items.value_or(List());
  if (std::holds_alternative<GetItem>(read)) return items.empty() ? Json() : json_of(items.back());
  return {{"items", Value::of(items).to_json()}};
}

}  // namespace

Runtime::Runtime(const Attempt& attempt, Outcome& outcome)
    : attempt_(attempt), outcome_(outcome), ids_(attempt.now, hash_uuid(attempt.task.text + "/node")) {}

Json Runtime::chat(ChatRequest request) { return result_of(next_key(EffectKind::model), std::move(request)); }

Json Runtime::tools(const Names& names) const {
  const ToolCatalog& catalog = *attempt_.run->tools;
  Json declarations;
  for (const std::string& name : names) {
    const auto tool = catalog.find(name);
    if (tool == catalog.end()) throw NodeError(unknown_tool(catalog, name));
    declarations.push_back(
        {{"name", name}, {"description", tool->second.description}, {"parameters", tool->second.parameters}});
  }
  return declarations;
}

std::vector<Result<std::string>> Runtime::call_tools(std::vector<ToolRequest> calls) {
  std::vector<Result<std::string>> results;
  Waiting waiting;
  for (ToolRequest& call : calls) {
    const EffectKey key = next_key(EffectKind::tool);
    const Effect* effect = recorded(key);
    if (!is_finished(effect)) {
      waiting.calls.push_back({key, std::move(call)});
      continue;
    }
    outcome_.answered.push_back({key, std::move(call)});
    if (effect->error) {
      results.emplace_back(fail(*effect->error));
    } else {
      results.emplace_back(json_of(effect->result).get<std::string>());
    }
  }
  if (!waiting.calls.empty()) unwind(std::move(waiting));
  return results;
}

Json Runtime::interrupt(const Json& question) {
  const EffectKey key = next_key(EffectKind::answer);
  if (const Effect* answer = recorded(key)) return unwrap(*answer);
  unwind(Interrupt{interrupt_id(attempt_.task, key.index), blob_of(question), key.index});
}

Json Runtime::once(const std::function<Json()>& action) {
  const EffectKey key = next_key(EffectKind::once);
  if (attempt_.permit != key || outcome_.ending) return result_of(key, Permission{});
  Effect effect;
  try {
    effect.result = blob_of(action());
  } catch (const std::exception& error) {
    effect.error = {Code::node_failed, attempt_.run->mask.over(std::string(error.what()))};
  }
  learn(key, std::move(effect));
  unwind(Waiting{});  // so that the result is on disk before the node does anything else
}

Json Runtime::store(StoreOperation operation) {
  if (std::holds_alternative<PutItem>(operation))
    return result_of(next_key(EffectKind::store_write), std::move(operation));
  const EffectKey key = next_key(EffectKind::store_read);
  const Effect* effect = recorded(key);
  const auto fetched = attempt_.fetched.find(key);
  const bool is_known = fetched != attempt_.fetched.end() || (effect && (effect->error || effect->items));
  if (!is_known) unwind(Waiting{{{key, std::move(operation)}}});
  const Request& asked = outcome_.answered.emplace_back(Call{key, std::move(operation)}).request;
  if (fetched != attempt_.fetched.end()) return json_of(fetched->second);
  return read_from_record(std::get<StoreOperation>(asked), *effect);
}

Json Runtime::get_item(Names ns, std::string key) {
  return member(store(GetItem{{std::move(ns), std::move(key)}}), "value");
}

std::string Runtime::submit(SubmitJob order) {
  return result_of(next_key(EffectKind::extraction), std::move(order)).at("job_id");
}

Time Runtime::now() {
  const EffectKey key = next_key(EffectKind::clock);
  const Effect* effect = recorded(key);
  const Json micros =
      effect ? unwrap(*effect) : learn(key, {.result = blob_of(attempt_.now.time_since_epoch().count())});
  return Time(Duration(micros.get<Duration::rep>()));
}

void Runtime::write(const Json& data) {
  if (++written_ <= attempt_.written) return;
  outcome_.written = written_;
  if (attempt_.on_write) attempt_.on_write(to_text(data));
}

EffectKey Runtime::next_key(EffectKind kind) { return {kind, calls_.at(static_cast<std::size_t>(kind))++}; }

const Effect* Runtime::recorded(EffectKey key) const {
  const auto found = attempt_.effects.find(key);
  return found == attempt_.effects.end() ? nullptr : &found->second;
}

Json Runtime::result_of(EffectKey key, Request request) {
  const Effect* effect = recorded(key);
  if (is_finished(effect)) {
    outcome_.answered.push_back({key, std::move(request)});
    return unwrap(*effect);
  }
  Waiting waiting;
  waiting.calls.push_back({key, std::move(request)});
  unwind(std::move(waiting));
}

Json Runtime::learn(EffectKey key, Effect effect) {
  return json_of((outcome_.learned[key] = std::move(effect)).result);
}

/// The first ending stands, even if the node catches the exception and goes on.
void Runtime::unwind(Ending ending) {
  if (!outcome_.ending) outcome_.ending = std::move(ending);
  throw Unwinding();
}

}  // namespace respool
