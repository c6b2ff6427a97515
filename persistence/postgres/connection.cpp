#include "persistence/postgres/connection.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include "persistence/rows.h"

namespace respool::postgres {
namespace {

constexpr auto kPollSlice = std::chrono::milliseconds(50);
constexpr int kBinaryFormat = 1;

// The fence relies on each statement's seeing all that was committed before it. Whatever the database's own
// default, a commit must be on disk when it returns.
constexpr const char* kSessionSettings = R"(
  SET default_transaction_isolation = 'read committed';
  SET client_min_messages = error;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

bool is_socket_ready(const PGconn* connection, short events, std::chrono::milliseconds patience) {
  pollfd socket{PQsocket(connection), events, 0};
  return poll(&socket, 1, static_cast<int>(patience.count())) > 0;
}

/// Only the primary message is used, since the details may quote a row.
[[noreturn]] void throw_refusal(const PGresult* result) {
  const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* const message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  if (!state || !message) throw StorageError(Code::unavailable, "the connection to PostgreSQL was lost");
  const bool is_disk_full = std::string_view(state) == "53100";
  throw StorageError(is_disk_full ? Code::storage_full : Code::unavailable,
                     fmt::format("PostgreSQL says: {}", message));
}

/// libpq's own complaint would quote the address, and so perhaps a password.
void check_address(const std::string& address) {
  PQconninfoOption* const options = PQconninfoParse(address.c_str(), nullptr);
  if (!options) {
    throw StorageError(
        Code::invalid_argument,
        "the cluster's address must be like postgresql://USER:PASSWORD@HOST:5432/DATABASE, with "
        "special characters percent-encoded");
  }
  PQconninfoFree(options);
}

}  // namespace

Parameter::Parameter(std::uint64_t number) : bytes(ordered(number)) {}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

std::string_view Rows::bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::uint64_t Rows::number(int row, int column) const {
  const std::string_view value = bytes(row, column);
  return value.empty() ? 0 : leading_number(value);
}

Connection::Connection(const std::string& address, Patience patience)
    : connection_(nullptr, PQfinish), patience_(std::move(patience)) {
  check_address(address);
  connect(address);
  PQsetnonblocking(connection_.get(), 1);
  PQsetNoticeProcessor(connection_.get(), [](void* /*own*/, const char* /*notice*/) {}, nullptr);
  run(kSessionSettings);
}

/// Only libpq's blocking call goes on to an address's next host when one is silent.
void Connection::connect(const std::string& address) {
  const std::array<const char*, 5> names{"connect_timeout", "fallback_application_name",
                                         "target_session_attrs", "dbname", nullptr};
  const std::array<const char*, 5> values{"3", "respool", "read-write", address.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) throw_lost();
}

Rows Connection::query(const std::string& statement, const std::vector<Parameter>& parameters) {
  const auto known = std::ranges::find(prepared_, statement);
  const std::string name = fmt::format("s{}", known - prepared_.begin());
  if (known == prepared_.end()) {
    finish(PQsendPrepare(connection_.get(), name.c_str(), statement.c_str(), 0, nullptr));
    prepared_.push_back(statement);
  }
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const Parameter& parameter : parameters) {
    values.push_back(parameter.bytes.data());
    lengths.push_back(static_cast<int>(parameter.bytes.size()));
  }
  const std::vector<int> formats(parameters.size(), kBinaryFormat);
  return finish(PQsendQueryPrepared(connection_.get(), name.c_str(), static_cast<int>(values.size()),
                                    values.data(), lengths.data(), formats.data(), kBinaryFormat));
}

void Connection::run(const std::string& script) { finish(PQsendQuery(connection_.get(), script.c_str())); }

/// Reads on to the end, since a commit can fail after its statement has given rows.
Rows Connection::finish(int was_sent) {
  if (was_sent == 0) throw_lost();
  for (int unsent = 0; (unsent = PQflush(connection_.get())) != 0; await(POLLIN | POLLOUT)) {
    if (unsent < 0) throw_lost();
  }
  Rows last(nullptr);
  while (true) {
    while (PQisBusy(connection_.get()) == 1) await(POLLIN);
    Rows next(PQgetResult(connection_.get()));
    if (!next.result_) return last;
    if (PQresultStatus(next.result_.get()) == PGRES_FATAL_ERROR) throw_refusal(next.result_.get());
    last = std::move(next);
  }
}

void Connection::await(short events) {
  for (auto waited = kPollSlice; !is_socket_ready(connection_.get(), events, kPollSlice);
       waited += kPollSlice) {
    if (waited >= patience_.silence || (patience_.is_wanted && !patience_.is_wanted()))
      throw StorageError(Code::unavailable, "PostgreSQL does not answer");
  }
  if (PQconsumeInput(connection_.get()) == 0) throw_lost();
}

bool Connection::is_notified(std::chrono::milliseconds patience) {
  const auto take_all = [this] {
    bool has_any = false;
    for (PGnotify* notice = nullptr; (notice = PQnotifies(connection_.get())); PQfreemem(notice))
      has_any = true;
    return has_any;
  };
  if (take_all()) return true;
  if (is_socket_ready(connection_.get(), POLLIN, patience) && PQconsumeInput(connection_.get()) == 0)
    throw_lost();
  return take_all();
}

void Connection::throw_lost() const {
  const std::string_view message = PQerrorMessage(connection_.get());
  throw StorageError(Code::unavailable,
                     "PostgreSQL cannot be reached: " + std::string(message.substr(0, message.find('\n'))));
}

}  // namespace respool::postgres
