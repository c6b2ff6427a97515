#include "memory/jobs/job_json.h"

namespace respool {
namespace {

Json value_or_null(const std::optional<Item>& item) { return item ? from_text(item->value) : Json(); }

Json change_json(const Difference& change) {
  const char* const action = !change.after ? "deleted" : change.before ? "updated" : "inserted";
  return {{"key", change.at.key},
          {"action", action},
          {"before", value_or_null(change.before)},
          {"after", value_or_null(change.after)}};
}

}  // namespace

Json usage_json(const ModelUse& use) {
  return {
      {"model_calls", use.calls}, {"input_tokens", use.input_tokens}, {"output_tokens", use.output_tokens}};
}

Json error_json(const std::optional<Error>& error) {
  return error ? Json{{"code", name_of(error->code)}, {"message", error->message}} : Json();
}

Json job_json(const Job& job) {
  Json runs = Json::array();
  for (const Handoff& handoff : job.spec.handoffs) runs.push_back(handoff.run.text);
  Json changes = Json::array();
  for (const Difference& change : job.items) changes.push_back(change_json(change));
  return {{"job_id", job.spec.id.text},
          {"kind", name_of(job.spec.kind)},
          {"namespace", job.ns},
          {"status", name_of(job.status)},
          {"created_at", iso_time(job.created_at)},
          {"updated_at", iso_time(job.updated_at)},
          {"thread_id", job.spec.thread ? Json(job.spec.thread.text) : Json()},
          {"run_ids", std::move(runs)},
          {"message_ids", job.messages},
          {"attempts", job.attempts},
          {"retry_at", job.retry_at ? Json(iso_time(*job.retry_at)) : Json()},
          {"error", error_json(job.error)},
          {"usage", usage_json(job.use)},
          {"changes", std::move(changes)},
          {"report", job.report.empty() ? Json() : from_text(job.report)}};
}

}  // namespace respool
