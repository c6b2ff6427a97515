#include "http/client.h"

#include <map>
#include <utility>
#include <vector>

#include "http/client_connection.h"

namespace respool::http {
namespace {

class LoopClient final : public Client {
 public:
  LoopClient(Origin origin, std::chrono::milliseconds patience)
      : origin_(std::move(origin)), patience_(patience) {
    sweep();
  }

  std::unique_ptr<Session> session() override { return std::make_unique<KeptSession>(*this); }

  void at(Clock::time_point time, std::function<void()> task) override {
    const auto entry = tasks_.emplace(time, std::move(task));
    if (entry == tasks_.begin() && !is_running_tasks_) set_alarm();
  }

  void drop_tasks() override { tasks_.clear(); }

  void run() override {
    if (is_idle()) return;
    context_.restart();
    context_.run();
  }

 private:
  class KeptSession final : public Session {
   public:
    explicit KeptSession(LoopClient& client) : client_(client) {}

    ~KeptSession() override {
      if (connection_) connection_->close();
    }

    void send(Call call, Callback<Response> done) override {
      if (!connection_ || !connection_->is_open()) connection_ = client_.make_connection();
      ++client_.calls_in_flight_;
      done_ = std::move(done);
      connection_->send(std::move(call), [this](Result<Response> response) {
        LoopClient& client = client_;  // `done` may destroy this session
        std::exchange(done_, nullptr)(std::move(response));
        --client.calls_in_flight_;
        if (client.is_idle()) client.context_.stop();
      });
    }

   private:
    LoopClient& client_;
    std::shared_ptr<ClientConnection> connection_;
    Callback<Response> done_;
  };

  bool is_idle() const { return calls_in_flight_ == 0 && tasks_.empty(); }

  void set_alarm() {
    alarm_.expires_at(tasks_.begin()->first);
    alarm_.async_wait([this](const ErrorCode& was_moved) {
      if (!was_moved) run_due_tasks();
    });
  }

  // Only so many at a time, so that answers are still read when tasks fall due faster than they can run.
  void run_due_tasks() {
    constexpr int kMostAtOnce = 256;
    const auto now = Clock::now();
    is_running_tasks_ = true;
    for (int count = 0; count < kMostAtOnce && !tasks_.empty() && tasks_.begin()->first <= now; ++count)
      tasks_.extract(tasks_.begin()).mapped()();
    is_running_tasks_ = false;
    if (!tasks_.empty()) set_alarm();
    if (is_idle()) context_.stop();
  }

  std::shared_ptr<ClientConnection> make_connection() {
    auto connection = std::make_shared<ClientConnection>(context_.get_executor(), origin_);
    connections_.push_back(connection);
    return connection;
  }

  void sweep() {
    std::erase_if(connections_, [](const auto& connection) { return connection.expired(); });
    const auto deadline = Clock::now() - patience_;
    // A copy, since a failed call may start another on a new connection.
    for (const auto& candidate : std::vector(connections_)) {
      if (const auto connection = candidate.lock()) connection->expire(deadline);
    }
    sweep_timer_.expires_after(std::min<Clock::duration>(patience_ / 10, std::chrono::seconds(1)));
    sweep_timer_.async_wait([this](const ErrorCode&) { sweep(); });
  }

  const Origin origin_;
  const std::chrono::milliseconds patience_;
  asio::io_context context_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE};
  Timer sweep_timer_{context_.get_executor()};
  Timer alarm_{context_.get_executor()};
  std::multimap<Clock::time_point, std::function<void()>> tasks_;
  bool is_running_tasks_ = false;
  std::vector<std::weak_ptr<ClientConnection>> connections_;
  std::size_t calls_in_flight_ = 0;
};

}  // namespace

Result<std::unique_ptr<Client>> Client::open(ClientOptions options) {
  RESPOOL_TRY(origin, Origin::resolve(options));
  return std::make_unique<LoopClient>(std::move(origin), options.patience);
}

Result<Response> Client::call(Call call) {
  Result<Response> response;
  const auto connection = session();
  connection->send(std::move(call), [&](Result<Response> result) { response = std::move(result); });
  run();
  return response;
}

Result<Json> Client::json(Call call) {
  RESPOOL_TRY(response, this->call(std::move(call)));
  if (response.status >= 300) return fail(error_of(response));
  if (response.body.empty()) return Json();
  return parse_json(response.body).map_error([](const Error& error) {
    return Error{Code::unavailable, "the server's answer is not JSON: " + error.message};
  });
}

}  // namespace respool::http
