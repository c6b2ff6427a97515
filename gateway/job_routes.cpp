// Extraction, and the jobs that do it durably.

#include "gateway/routes.h"
#include "graph/messages.h"
#include "memory/extraction/extracted_json.h"
#include "memory/jobs/job_json.h"

namespace respool {
namespace {

/// Work that failed must not look like a success to a client that checks only the status.
void respond_with_outcome(const http::ResponderPtr& responder, Json body,
                          const std::optional<Error>& failure) {
  if (!failure) return responder->respond({.body = to_text(body)});
  body.update(error_json(failure));
  responder->respond({.status = 502, .body = to_text(body)});
}

Callback<Job> job_reply(const Exchange& exchange, bool has_waited) {
  return [responder = exchange.responder, has_waited](const Result<Job>& job) {
    if (!job) return responder->respond(response_for(job.error()));
    respond_with_outcome(responder, job_json(*job),
                         has_waited && job->status == JobStatus::failed ? job->error : std::nullopt);
  };
}

/// Takes `keys` out of the body, whose other members describe the extractor.
Result<Json> take_members(Json& body, std::initializer_list<const char*> keys) {
  RESPOOL_CHECK(Fields(body).status());
  Json taken = Json::object();
  for (const char* key : keys) {
    if (!body.contains(key)) continue;
    taken[key] = std::move(body[key]);
    body.erase(key);
  }
  return taken;
}

Result<List> read_conversation(const Json& given) {
  if (given.empty()) return fail(Code::invalid_argument, R"("messages" is required)");
  Stamp stamp = Stamp::fresh();
  return to_messages(given, stamp);
}

Result<> extract(Exchange& exchange) {
  RESPOOL_TRY(own, take_members(exchange.body, {"messages"}));
  RESPOOL_TRY(request, read_extract(exchange.body, exchange.engine.jobs().declared_extractors()));
  RESPOOL_TRY(messages, read_conversation(own["messages"]));
  request.messages = std::move(messages);
  exchange.engine.jobs().perform(
      exchange.caller.store(), request, [responder = exchange.responder](const Result<Extracted>& result) {
        result ? respond_with_outcome(responder, extracted_json(*result), result->error)
               : responder->respond(response_for(result.error()));
      });
  return {};
}

/// For a client that calls the model itself: gives the next request, or the result, of the steps so far.
Result<> extract_step(Exchange& exchange) {
  RESPOOL_TRY(own, take_members(exchange.body, {"steps"}));
  RESPOOL_TRY(request, read_extract(exchange.body, exchange.engine.jobs().declared_extractors()));
  RESPOOL_TRY(extractor, Extractor::of(request));
  Fields fields(own);
  for (Fields& step : fields.children("steps")) take_step(step, extractor);
  RESPOOL_CHECK(fields.status());
  const Json reply = extractor.is_over() ? Json{{"result", extracted_json(extractor.result())}}
                                         : Json{{"request", request_json(extractor.request())}};
  exchange.json_reply()(to_text(reply));
  return {};
}

Result<> submit_job(Exchange& exchange) {
  RESPOOL_TRY(own, take_members(exchange.body,
                                {"namespace", "messages", "wait", "request_id", "thread_id", "user_id"}));
  RESPOOL_CHECK(bind_user(own, exchange.caller.user));
  Fields fields(own);
  SubmitJob order{
      .ns = fields.texts("namespace"), .task = std::move(exchange.body), .waits = fields.flag("wait", true)};
  const Origin given{.thread = {fields.text("thread_id")}, .subject = fields.text("user_id")};
  const std::string request_id =
      fields.text("request_id", http::find(exchange.request.headers, "idempotency-key"));
  if (order.ns.empty()) fields.refuse("namespace", "is required");
  RESPOOL_CHECK(fields.status());
  RESPOOL_TRY(messages, read_conversation(own["messages"]));
  order.messages = std::move(messages);
  // The work is part of it, so an id that is used again for other work cannot swallow that work.
  if (!request_id.empty()) order.id = {to_text(Json::array({request_id, order.task, own["messages"]}))};
  const Callback<Job> reply = job_reply(exchange, order.waits);
  auto go_on = [&jobs = exchange.engine.jobs(), space = exchange.caller.space, order = std::move(order),
                reply](const Result<Origin>& origin) mutable {
    if (!origin) return reply(fail(origin.error()));
    order.subject = origin->subject;
    jobs.perform({space, *origin}, order, reply);
  };
  exchange.engine.threads().name_subject(exchange.caller.space, given, std::move(go_on));
  return {};
}

Result<> search_jobs(Exchange& exchange) {
  Fields fields(exchange.body);
  const ListJobs query{fields.texts("namespace"), fields.choice<JobStatus>("status"), read_limit(fields, 100),
                       read_offset(fields)};
  fields.refuse_unknown();
  RESPOOL_CHECK(fields.status());
  exchange.engine.jobs().perform(exchange.caller.store(), query,
                                 [reply = exchange.json_reply()](const Result<std::vector<Job>>& jobs) {
                                   if (!jobs) return reply(fail(jobs.error()));
                                   Json listed = Json::array();
                                   for (const Job& job : *jobs) listed.push_back(job_json(job));
                                   reply(to_text({{"jobs", std::move(listed)}}));
                                 });
  return {};
}

template <class Operation>
Result<> about_job(Exchange& exchange) {
  exchange.engine.jobs().perform(exchange.caller.store(), Operation{{exchange.parameters[0]}},
                                 job_reply(exchange, false));
  return {};
}

Result<> retry_job(Exchange& exchange) {
  Fields fields(exchange.body);
  const RetryJob retry{{exchange.parameters[0]}, fields.flag("wait", true)};
  RESPOOL_CHECK(fields.status());
  exchange.engine.jobs().perform(exchange.caller.store(), retry, job_reply(exchange, retry.waits));
  return {};
}

}  // namespace

Routes job_routes() {
  return {
      {"POST", "/respool/extract", extract},
      {"POST", "/respool/extract/step", extract_step},
      {"POST", "/respool/jobs", submit_job},
      {"POST", "/respool/jobs/search", search_jobs, Needs::reader},
      {"GET", "/respool/jobs/*", about_job<GetJob>},
      {"POST", "/respool/jobs/*/retry", retry_job},
      {"POST", "/respool/jobs/*/undo", about_job<UndoJob>},
  };
}

}  // namespace respool
