#include "actors/outside.h"

#include <fmt/format.h>

#include "actors/services.h"
#include "actors/store/node_calls.h"
#include "events/fields.h"
#include "graph/webhooks.h"
#include "memory/json/schema.h"

namespace respool {
namespace {

std::string share_of_run(const RunContext& run) { return share_of(run.space, run.subject, run.thread.text); }

std::string model_name(const std::string& given) { return given.empty() ? "default" : given; }

Error no_model(const std::string& name, const EngineOptions& options) {
  if (name == "default") {
    return {
        Code::model_not_set,
        "no chat model is set; start the server with RESPOOL_MODEL, and OPENAI_BASE_URL and OPENAI_API_KEY "
        "as the service needs, or add [models.default] to respool.toml"};
  }
  Names names;
  for (const auto& [known, model] : options.models) names.push_back(known);
  return {Code::model_not_set, fmt::format("respool.toml has no [models.{}]{}", name, hint(name, names))};
}

Result<std::string> call_function(const FunctionTool& tool, const Json& arguments,
                                  const std::string& key) try {
  return tool.call(arguments, key);
} catch (const std::exception& error) {
  return fail(Code::tool_failed, error.what());
} catch (...) {
  return fail(Code::tool_failed, "the tool threw something that is no std::exception");
}

/// Hands `start` to `pool` once the lane has a place for it.
Work work_for(Pool& pool, Work work) {
  work.start = [&pool, start = std::move(work.start)](Slot slot) mutable {
    pool.post([start = std::move(start), slot = std::move(slot)]() mutable { start(std::move(slot)); });
  };
  return work;
}

/// Answers with what `convert` makes of a result, and then gives back `slot`.
template <class T, class Convert>
Callback<T> answering(Callback<Answer> done, Convert convert, Slot slot = {}) {
  return [done = std::move(done), convert, slot = std::move(slot)](Result<T> result) {
    done(std::move(result).map(convert));
  };
}

Callback<Answer> timed(Metrics& metrics, bool is_tool, Callback<Answer> done) {
  return [&metrics, is_tool, since = Metrics::now(), done = std::move(done)](Result<Answer> answer) {
    is_tool ? metrics.tool_call_ended(since) : metrics.memory_call_ended(since);
    done(std::move(answer));
  };
}

ChunkCallback timing_first(Metrics& metrics, const std::string& model, ChunkCallback on_chunk) {
  if (!on_chunk) return nullptr;
  return [&metrics, model, since = Metrics::now(), is_first = true,
          on_chunk = std::move(on_chunk)](Json chunk) mutable {
    if (std::exchange(is_first, false)) metrics.model_began_answer(model, since);
    on_chunk(std::move(chunk));
  };
}

}  // namespace

Outside::Outside(Services& services) : services_(services) {
  for (const auto& [name, tool] : services.options.tools)
    catalog_[name] = {tool.description, tool.parameters, tool.idempotent};
  for (const auto& [name, tool] : services.options.functions) catalog_[name] = tool.declaration;
}

void Outside::perform(OutsideCall call, Callback<Answer> done) {
  const auto& intercept = services_.options.intercept;
  if (!intercept) return carry_out(std::move(call), std::move(done));
  intercept(std::move(call), std::move(done), std::bind_front(&Outside::carry_out, this));
}

void Outside::carry_out(OutsideCall call, Callback<Answer> done) {
  std::visit(
      [&]<class Typed>(Typed& request) {
        if constexpr (std::is_same_v<Typed, Permission>) return done(Answer());
        if constexpr (!std::is_same_v<Typed, ChatRequest>)
          done = timed(*services_.metrics, std::is_same_v<Typed, ToolRequest>, std::move(done));
        if constexpr (!std::is_same_v<Typed, Permission>) perform(request, call, std::move(done));
      },
      call.request);
}

void Outside::on_worker(const RunContext& run, Step work) {
  const auto start = [work = std::move(work)](const Slot& /*slot*/) { work(); };
  services_.gateway.submit(work_for(
      services_.workers, {"workers", services_.options.workers, share_of_run(run), Priority::chat, start}));
}

void Outside::ask_model(ChatRequest request, std::string share, Priority priority, Cancellation cancellation,
                        ChunkCallback on_chunk, Callback<Json> done) {
  if (const auto known = check_model(request.model); !known) return done(fail(known.error()));
  const std::string name = model_name(request.model);
  const ModelSettings& model = services_.options.models.at(name);
  auto start = [this, &model, name, priority, request = std::move(request),
                cancellation = std::move(cancellation), on_chunk = std::move(on_chunk),
                done = std::move(done)](Slot slot) mutable {
    Metrics& metrics = *services_.metrics;
    chat(transport_, model, std::move(request), cancellation,
         timing_first(metrics, name, std::move(on_chunk)),
         [&metrics, name, priority, since = Metrics::now(), done = std::move(done),
          slot = std::move(slot)](Result<Json> answer) {
           metrics.model_call_ended(name, priority, answer, since);
           done(std::move(answer));
         });
  };
  services_.gateway.submit(work_for(
      services_.readers, {"model " + name, model.concurrency, std::move(share), priority, std::move(start)}));
}

void Outside::ask_model_off_thread(ChatRequest request, std::string share, Priority priority,
                                   Cancellation cancellation, Callback<Json> done) {
  const auto on_answer = [this, reply = Reply<Json>(std::move(done))](Result<Json> answer) {
    services_.readers.post([reply, answer = std::move(answer)]() mutable { reply(std::move(answer)); });
  };
  ask_model(std::move(request), std::move(share), priority, std::move(cancellation), nullptr, on_answer);
}

void Outside::send_webhook(Webhook webhook, std::string share, Cancellation cancellation, Callback<> done) {
  const WebhookSettings& settings = services_.options.webhooks;
  auto start = [this, &settings, webhook = std::move(webhook), cancellation = std::move(cancellation),
                done = std::move(done)](Slot slot) {
    post_webhook(transport_, settings, webhook.url, webhook_body(webhook), webhook.run.text, cancellation,
                 [done, slot = std::move(slot)](const Result<>& outcome) { done(outcome); });
  };
  services_.gateway.submit(work_for(services_.readers, {"webhooks", settings.concurrency, std::move(share),
                                                        Priority::chat, std::move(start)}));
}

Result<> Outside::check_model(const std::string& name) const {
  if (services_.options.models.contains(model_name(name))) return {};
  return fail(no_model(model_name(name), services_.options));
}

void Outside::perform(ChatRequest& request, OutsideCall& call, Callback<Answer> done) {
  request.traceparent = call.run->traceparent;
  ask_model(std::move(request), share_of_run(*call.run), Priority::chat, call.cancellation,
            std::move(call.on_chunk),
            answering<Json>(std::move(done), [](const Json& message) { return Answer{blob_of(message)}; }));
}

void Outside::perform(ToolRequest& request, OutsideCall& call, Callback<Answer> done) {
  const auto declared = catalog_.find(request.name);
  if (declared == catalog_.end()) return done(fail(unknown_tool(catalog_, request.name)));
  const auto schema = Schema::compile(declared->second.parameters);
  if (!schema) return done(fail(schema.error()));
  if (const auto violations = schema->check(request.arguments); !violations.empty()) {
    return done(fail(Code::invalid_argument, fmt::format("the arguments for \"{}\" are invalid at {}",
                                                         request.name, describe(violations))));
  }
  const auto to_answer = [](const std::string& text) { return Answer{blob_of(text)}; };
  if (const auto function = services_.options.functions.find(request.name);
      function != services_.options.functions.end()) {
    return on_worker(*call.run,
                     [&tool = function->second, arguments = std::move(request.arguments), key = call.id,
                      cancellation = call.cancellation, done = std::move(done), to_answer] {
                       if (!cancellation.stop_requested())
                         done(call_function(tool, arguments, key).map(to_answer));
                     });
  }
  const ToolSettings& tool = services_.options.tools.at(request.name);
  auto start = [this, &tool, arguments = std::move(request.arguments), key = call.id,
                cancellation = call.cancellation, run = call.run, done = std::move(done),
                to_answer](Slot slot) {
    call_tool(transport_, tool, arguments, key, cancellation,
              answering<std::string>(done, to_answer, std::move(slot)), run->traceparent);
  };
  services_.gateway.submit(work_for(
      services_.readers,
      {"tool " + request.name, tool.concurrency, share_of_run(*call.run), Priority::chat, std::move(start)}));
}

void Outside::perform(StoreOperation& request, OutsideCall& call, Callback<Answer> done) {
  perform_for_node(services_.store, request, call, std::move(done));
}

void Outside::perform(SubmitJob& request, OutsideCall& call, Callback<Answer> done) {
  services_.jobs.hand_off(request, call, std::move(done));
}

}  // namespace respool
