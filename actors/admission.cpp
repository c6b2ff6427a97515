#include "actors/admission.h"

#include <fmt/format.h>

#include "events/limits.h"

namespace respool {
namespace {

// Near the total, only those with little in flight get in, so that a few floods cannot shut out the rest.
constexpr std::size_t kCrowdedFrom = kMaxRequestsInFlight / 4 * 3;
constexpr std::size_t kShareWhenCrowded = 4;

}  // namespace

struct Admission::Ticket {
  Ticket(Count total, Count own) : total(std::move(total)), own(std::move(own)) {
    ++*this->total;
    ++*this->own;
  }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() {
    --*total;
    --*own;
  }

  Count total;
  Count own;
};

Result<std::shared_ptr<void>> Admission::admit(const std::string& share) {
  Count& own = by_share_[share];
  if (!own) own = std::make_shared<std::atomic<std::size_t>>();
  if (*own >= per_subject_) {
    return fail(Code::overloaded,
                fmt::format("this user has {} requests in progress; try again shortly", per_subject_));
  }
  if (*total_ >= (*own < kShareWhenCrowded ? kMaxRequestsInFlight : kCrowdedFrom)) {
    return fail(Code::overloaded, "the server has too many requests in progress; try again shortly");
  }
  return std::make_shared<Ticket>(total_, own);
}

void Admission::tidy() {
  std::erase_if(by_share_, [](const auto& entry) { return *entry.second == 0; });
}

}  // namespace respool
