#include "actors/job_attempt.h"

#include "memory/extraction.h"

namespace respool {
namespace {

void ask_for_document(Services& services, const JobAttempt& attempt, const List& messages) {
  const auto on_answer = [attempt](const Result<Json>& answer) {
    attempt.done(answer ? extracted_document(attempt.job, attempt.stored, *answer) : answer);
  };
  const std::string share = share_of(attempt.space, attempt.job.subject, attempt.job.origin.thread.text);
  services.outside.ask_model(extraction_request(attempt.job, attempt.stored, messages), share,
                             Priority::extraction, attempt.cancellation, nullptr, on_answer);
}

}  // namespace

void attempt_job(Services& services, const JobAttempt& attempt) {
  const JobSpec& job = attempt.job;
  const auto on_messages = [&services, attempt](const Result<Effect>& handed_off) {
    handed_off ? ask_for_document(services, attempt, handed_off->messages)
               : attempt.done(fail(handed_off.error()));
  };
  services.gateway.deliver(make_letter({attempt.space, StreamKind::thread, job.origin.thread.text}, {},
                                       GetEffect{job.task.checkpoint, job.task.id, job.effect}, on_messages));
}

}  // namespace respool
