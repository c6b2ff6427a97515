#pragma once

#include "actors/crons/cron_rows.h"
#include "graph/crons/cron.h"

namespace respool {

struct Services;

struct CronAddress {
  std::string id;
  std::string space;
  ClearancePtr clearance;
};

/// Fails with `not_found` for an id that no cron could have.
Result<StreamKey> cron_stream(const CronAddress& address);

/// Runs on a schedule. Each cron is an actor that the due table wakes; searches read rows, and see every
/// change that has been acknowledged. Any thread may call it, and `done` runs on any thread.
class Crons {
 public:
  explicit Crons(Services& services) : services_(services) {}

  /// `basis` gives the thread, the user and the space of the assistants; `body` all else.
  void create(const std::string& space, CronSpec basis, Json body, Callback<JsonText> done,
              const ClearancePtr& clearance = nullptr);
  void update(const CronAddress& address, Json body, Callback<JsonText> done);
  void remove(const CronAddress& address, Callback<> done);

  void list(CronQuery query, Callback<std::vector<Json>> done);
  void remove_all(CronQuery query, Callback<> done);

 private:
  template <class Command>
  void send(const CronAddress& address, Command command, Callback<typename Command::Reply> done);

  Services& services_;
};

}  // namespace respool
