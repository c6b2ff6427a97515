#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "persistence/database.h"

struct pg_conn;
struct pg_result;

// libpq as C++ objects. Failures are thrown as StorageError, with `unavailable` if the connection is lost.
namespace respool::postgres {

/// A bigint, or else the bytes of a text or a bytea. The statement casts it: `$1::bigint`.
struct Parameter {
  // NOLINTBEGIN(google-explicit-constructor): values read as parameters
  Parameter(std::uint64_t number);
  Parameter(std::string text) : bytes(std::move(text)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string bytes;
};

class Rows {
 public:
  explicit Rows(pg_result* result);

  int size() const;
  /// Of a text or a bytea; empty for null.
  std::string_view bytes(int row, int column) const;
  /// Of a bigint; 0 for null.
  std::uint64_t number(int row, int column) const;

 private:
  friend class Connection;
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

/// For one thread at a time. It never waits for long, because a lost route gives no error.
class Connection {
 public:
  struct Patience {
    std::chrono::milliseconds silence;  // after which a call fails
    /// Asked while a call waits, which fails if it says no. Optional.
    std::function<bool()> is_wanted;
  };

  /// `address` is a URL or a connection string of libpq.
  Connection(const std::string& address, Patience patience);

  /// One statement, which is prepared at its first use. Outside a transaction it is committed when it
  /// returns.
  Rows query(const std::string& statement, const std::vector<Parameter>& parameters = {});
  /// Any number of statements, as one transaction unless they say otherwise.
  void run(const std::string& script);
  /// Whether a notification has come since the last call, or comes within `patience`.
  bool is_notified(std::chrono::milliseconds patience);

 private:
  void connect(const std::string& address);
  Rows finish(int was_sent);
  void await(short events);
  [[noreturn]] void throw_lost() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  Patience patience_;
  std::vector<std::string> prepared_;
};

}  // namespace respool::postgres
