#include "actors/upkeep/upkeep.h"

#include <spdlog/spdlog.h>

#include "actors/cluster/cluster.h"
#include "actors/services.h"
#include "actors/upkeep/erasure.h"
#include "actors/upkeep/user_export.h"

namespace respool {
namespace {

constexpr auto kUpkeepInterval = std::chrono::seconds(1);
constexpr auto kUpkeepPauseAfterFailure = std::chrono::minutes(1);

Error not_yet_compacted(const Error& cause) {
  return {cause.code,
          "the data is gone from every reply, and will leave the files as soon as they can be compacted: " +
              cause.message};
}

}  // namespace

template <class T>
void Upkeep::post(std::function<Result<T>()> work, Callback<T> done) {
  const Reply<T> reply(std::move(done));
  if (++waiting_ > kMaxUpkeepRequests) {
    --waiting_;
    return reply(fail(Code::overloaded, fmt::format("{} erasures, exports and checks are waiting already",
                                                    kMaxUpkeepRequests)));
  }
  thread_.post([this, work = std::move(work), reply] {
    --waiting_;
    reply(work());
  });
}

void Upkeep::compact(Callback<Compaction> done) {
  const auto bytes = [this] { return services_.journal->stored_bytes() + services_.derived->stored_bytes(); };
  const Callback<> report = [bytes, before = bytes(), done = std::move(done)](const Result<>& compacted) {
    done(compacted.map([&] { return Compaction{before, bytes()}; }));
  };
  if (!services_.cluster)
    return post<void>([this] { return services_.derived->compact(stopping_.get_token()); }, report);
  post<void>(
      [this] { return erase_nothing(services_); },
      [this, report](const Result<>& marked) { marked ? compact_after_erasure(report) : report(marked); });
}

void Upkeep::verify(bool repairs, Callback<Verification> done) {
  post<Verification>([this, repairs] { return services_.derived->verify({repairs, stopping_.get_token()}); },
                     std::move(done));
}

void Upkeep::backup_piece(std::string cursor, Callback<std::string> done) {
  services_.readers.post([this, cursor = std::move(cursor), reply = Reply<std::string>(std::move(done))] {
    const Result<> current = cursor.empty() ? services_.catch_up() : Result<>();
    reply(current.and_then([&] { return services_.journal->backup_piece(cursor); }));
  });
}

void Upkeep::erase(Subject subject, bool is_dry_run, Callback<Json> done) {
  const auto work = [this, named = std::move(subject), is_dry_run]() -> Result<Json> {
    RESPOOL_TRY(subject, pin_down(services_, named));
    RESPOOL_TRY(receipt, receipt_for(services_, subject));
    receipt["dry_run"] = is_dry_run;
    if (!is_dry_run) RESPOOL_CHECK(erase_subject(services_, subject));
    return std::move(receipt);
  };
  post<Json>(work, [this, is_dry_run, reply = Reply<Json>(std::move(done))](Result<Json> receipt) {
    if (!receipt || is_dry_run) return reply(std::move(receipt));
    compact_after_erasure([reply, receipt = std::move(receipt)](const Result<>& compacted) {
      reply(compacted ? receipt : fail(not_yet_compacted(compacted.error())));
    });
  });
}

/// It takes a turn of its own, so that the erasures that are waiting share it. The other nodes of a cluster
/// compact by themselves when they meet the erasure.
void Upkeep::compact_after_erasure(Callback<> done) {
  thread_.post([this, reply = Reply<void>(std::move(done))] {
    const Result<Position> erasure = compact_through_last_erasure();
    if (!erasure) return reply(fail(erasure.error()));
    services_.cluster ? services_.cluster->when_all_have_compacted(*erasure, reply) : reply({});
  });
}

void Upkeep::export_user(Subject subject, Callback<std::string> done) {
  post<std::string>([this, subject = std::move(subject)] { return export_subject(services_, subject); },
                    std::move(done));
}

void Upkeep::tick() {
  if (Clock::now() < next_look_.load()) return;
  next_look_ = Clock::time_point::max();
  thread_.post([this] { do_what_is_due(); });
}

void Upkeep::stop() {
  stopping_.request_stop();
  thread_.stop();
}

Result<Position> Upkeep::compact_through_last_erasure() {
  RESPOOL_CHECK(current_rows(services_));
  RESPOOL_TRY(erasure, services_.derived->last_erasure());
  RESPOOL_TRY(last, services_.journal->last_compaction());
  if (last.through < erasure) RESPOOL_CHECK(services_.derived->compact(stopping_.get_token()));
  return erasure;
}

Result<> Upkeep::compact_if_due() {
  RESPOOL_TRY(due, services_.derived->compaction_due(services_.options.compact_within));
  return due && *due <= system_time() ? services_.derived->compact(stopping_.get_token()) : Result<>();
}

void Upkeep::do_what_is_due() {
  if (services_.cluster && !services_.cluster->is_ready()) return next_look_.store(Clock::now());
  const Result<> erased = finish_erasures(services_);
  const Result<> compacted = compact_if_due();
  if (stopping_.stop_requested()) return;
  if (!erased) spdlog::error("cannot finish an erasure, and will try again: {}", erased.error().message);
  if (!compacted) spdlog::error("cannot compact, and will try again: {}", compacted.error().message);
  next_look_ = Clock::now() + (erased && compacted ? kUpkeepInterval : kUpkeepPauseAfterFailure);
}

}  // namespace respool
