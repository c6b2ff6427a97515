#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "http/client.h"

namespace respool::load {

/// Makes many untimed requests, a few at a time.
class Errands {
 public:
  explicit Errands(http::Client& client);

  /// `done` gets the parsed body, which is null for 404, and may add more. Once a connection has failed,
  /// the rest end with `cancelled`, unsent.
  void add(http::Call call, Callback<Json> done);
  /// Returns when all are done.
  void run();

 private:
  struct Errand {
    http::Call call;
    Callback<Json> done;
  };

  void send_what_fits();

  http::Client& client_;
  std::vector<std::unique_ptr<http::Session>> sessions_;
  std::vector<http::Session*> idle_;
  std::deque<Errand> waiting_;
  bool is_server_gone_ = false;
};

}  // namespace respool::load
