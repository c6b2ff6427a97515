#include "actors/jobs/attempt.h"

#include <set>

#include "actors/jobs/kinds.h"
#include "actors/services.h"
#include "persistence/job_tables.h"

namespace respool {

void JobAttempt::start(Services& services, std::string space, CallId job, std::string share,
                       Cancellation cancellation, Callback<JobOutcome> done) {
  auto attempt =
      std::make_shared<JobAttempt>(services, std::move(space), std::move(cancellation), std::move(done));
  attempt->share_ = share;
  const auto begin = [attempt, job = std::move(job)](Slot slot) {
    attempt->slot_ = std::move(slot);
    attempt->read_job(job);
  };
  // Extraction gets half of a lane's places.
  services.gateway.submit({"jobs", 2 * kMaxJobsAtOnce, std::move(share), Priority::extraction, begin});
}

JobAttempt::JobAttempt(Services& services, std::string space, Cancellation cancellation,
                       Callback<JobOutcome> done)
    : services_(services),
      space_(std::move(space)),
      cancellation_(std::move(cancellation)),
      done_(std::move(done)) {}

Store& JobAttempt::store() const { return services_.store; }

void JobAttempt::read_job(const CallId& id) {
  const auto read = [this, id](const ItemView& view) {
    job_ = job_record(view, id);
    task_ = task_of(view, job_);
    return job_.status;
  };
  services_.store.read<JobStatus>(
      space_, read, then<JobStatus>([this](JobStatus status) {
        if (status != JobStatus::pending)
          return finish(JobPlan());  // a repeat that its actor did not know for one
        if (!job_.spec.handoffs.empty()) return fetch_handoffs();
        messages_ = from_text(job_.spec.messages).get<std::vector<Json>>();
        begin();
      }));
}

void JobAttempt::fetch_handoffs() {
  if (conversations_.size() == job_.spec.handoffs.size()) {
    const auto take = [this](const ItemView& view) {
      take_new_messages(view);
      return true;
    };
    return read<bool>(take, then<bool>([this](bool /*has_read*/) { begin(); }));
  }
  const Handoff& next = job_.spec.handoffs[conversations_.size()];
  services_.gateway.deliver(make_letter({space_, StreamKind::thread, job_.spec.thread.text}, {},
                                        GetEffect{next.task.checkpoint, next.task.id, next.effect},
                                        then<Effect>([this](const Effect& effect) {
                                          conversations_.push_back(effect.messages);
                                          fetch_handoffs();
                                        })));
}

/// Goes back from the end of each conversation until it meets a message that has been read.
void JobAttempt::take_new_messages(const ItemView& view) {
  std::set<std::uint64_t> taken;
  for (const List& conversation : conversations_) {
    std::size_t first = conversation.size();
    for (; first > 0; --first) {
      const std::uint64_t mark = mark_of(job_.spec, conversation.at(first - 1));
      if (is_read_by_another(view, job_, mark) || !taken.insert(mark).second) break;
    }
    if (messages_.empty() && first > 0) preceding_ = json_of(conversation.at(first - 1));
    conversation.slice(first, conversation.size()).for_each([&](const Blob& message) {
      messages_.push_back(json_of(message));
    });
  }
  outcome_.marks.assign(taken.begin(), taken.end());
}

void JobAttempt::begin() {
  if (messages_.empty() && !conversations_.empty()) return finish(JobPlan());
  for (const Json& message : messages_) outcome_.messages.emplace_back(text_member(message, "id"));
  rules_of(job_.spec.kind).attempt(shared_from_this());
}

void JobAttempt::ask_model(ChatRequest request, Callback<Json> then) {
  const auto on_answer = [self = shared_from_this(), then = std::move(then)](Result<Json> answer) {
    self->outcome_.use += answer ? use_of(*answer) : ModelUse{.calls = 1};
    then(std::move(answer));
  };
  services_.outside.ask_model_off_thread(std::move(request), share_, Priority::extraction, cancellation_,
                                         on_answer);
}

void JobAttempt::finish(Result<JobPlan> plan, Json report) {
  outcome_.plan = std::move(plan);
  outcome_.report = std::move(report);
  slot_.reset();
  done_(std::move(outcome_));
}

}  // namespace respool
