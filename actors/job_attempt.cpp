#include "actors/job_attempt.h"

namespace respool {
namespace {

void ask_for_document(Services& services, const JobAttempt& attempt, const Item& stored,
                      const List& messages) {
  const auto on_answer = [attempt, stored](const Result<Json>& answer) {
    attempt.done(answer ? extracted_document(attempt.job, stored, *answer) : fail(answer.error()));
  };
  const std::string share =
      share_of(attempt.stream.space, attempt.job.subject, attempt.job.origin.thread.text);
  services.outside.ask_model(extraction_request(attempt.job, stored, messages), share, Priority::extraction,
                             attempt.cancellation, nullptr, on_answer);
}

void read_document(Services& services, const JobAttempt& attempt, const List& messages) {
  const auto on_item = [&services, attempt, messages](const Result<std::optional<Item>>& stored) {
    stored ? ask_for_document(services, attempt, stored->value_or(Item()), messages)
           : attempt.done(fail(stored.error()));
  };
  const GetItem query{.at = {labels_in(attempt.stream.name), attempt.job.key}, .refresh_ttl = false};
  services.store.perform({attempt.stream.space, attempt.job.origin}, query, on_item);
}

}  // namespace

void attempt_job(Services& services, const JobAttempt& attempt) {
  const JobSpec& job = attempt.job;
  const auto on_messages = [&services, attempt](const Result<Effect>& handed_off) {
    handed_off ? read_document(services, attempt, handed_off->messages)
               : attempt.done(fail(handed_off.error()));
  };
  services.gateway.deliver(make_letter({attempt.stream.space, StreamKind::thread, job.origin.thread.text}, {},
                                       GetEffect{job.task.checkpoint, job.task.id, job.effect}, on_messages));
}

}  // namespace respool
