#include "actors/admission.h"

#include <fmt/format.h>

#include "actors/letter.h"

namespace respool {

struct Admission::Ticket {
  Ticket(std::shared_ptr<Totals> totals, std::shared_ptr<Count> own, bool is_run)
      : totals(std::move(totals)), own(std::move(own)), is_run(is_run) {
    ++this->totals->requests;
    ++*this->own;
    if (is_run) ++this->totals->runs;
  }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() {
    --totals->requests;
    --*own;
    if (is_run) --totals->runs;
  }

  std::shared_ptr<Totals> totals;
  std::shared_ptr<Count> own;
  bool is_run;
};

Result<std::shared_ptr<void>> Admission::admit(const std::string& share, bool is_run) {
  const std::scoped_lock lock(mutex_);
  if (is_run && refuses_runs_)
    return fail(Code::unavailable, "the server is stopping and starts no new run; try again shortly");
  std::shared_ptr<Count>& own = by_share_[share];
  if (!own) own = std::make_shared<Count>();
  if (*own >= per_subject_) {
    return fail(Code::overloaded,
                fmt::format("this user has {} requests in progress; try again shortly", per_subject_));
  }
  const Pressures pressures = pressures_;
  const Pressure pressure = is_share_of_user(share) ? pressures.on_users : pressures.on_streams;
  const bool is_full = pressure == Pressure::full || in_flight() >= in_all_;
  // So that a few floods cannot shut out the rest.
  const bool is_crowded = pressure == Pressure::crowded || in_flight() >= in_all_ / 4 * 3;
  if (is_full || (is_crowded && *own >= kShareWhenCrowded))
    return fail(Code::overloaded, "the server has too many requests in progress; try again shortly");
  return std::make_shared<Ticket>(totals_, own, is_run);
}

void Admission::refuse_runs() {
  const std::scoped_lock lock(mutex_);  // so that a run that got in is counted by the time that this returns
  refuses_runs_ = true;
}

void Admission::tidy() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_share_, [](const auto& entry) { return *entry.second == 0; });
}

}  // namespace respool
