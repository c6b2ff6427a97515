#pragma once

#include <memory>
#include <string>

#include "actors/engine.h"
#include "gateway/access/access.h"
#include "http/server.h"

namespace respool {

struct ServiceOptions {
  EngineOptions engine;
  std::string host = "127.0.0.1";  // any other than loopback needs `api_key`
  std::uint16_t port = 8123;       // 0 picks a free one
  std::string api_key;             // the admin's
  AccessOptions access;
  bool is_announced = true;    // to other processes that find the data folder locked
  bool announces_key = false;  // so that whoever can read the folder can use the server
  std::size_t max_body_bytes = kMaxBodyBytes;
  std::size_t body_budget_bytes = SIZE_MAX;  // see http::ServerOptions
};

/// An engine behind the HTTP API. It serves until it is destroyed.
class Service {
 public:
  static Result<std::unique_ptr<Service>> start(ServiceOptions options);

  std::string url() const { return server_->url(); }
  std::uint16_t port() const { return server_->port(); }
  /// For calling the same graphs in process.
  Engine& engine() { return *engine_; }
  /// Lets runs and then requests finish, for at most `patience`. Blocks. New runs and `GET /ok` get 503 from
  /// the start; all else is served until the runs have ended, since those may need it.
  void drain(std::chrono::milliseconds patience);

 private:
  std::unique_ptr<Access> access_;  // outlives the engine, whose last callbacks may be its own
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<http::Server> server_;
};

}  // namespace respool
