#include "http/server.h"

#include <algorithm>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <sched.h>
#include <spdlog/spdlog.h>

#include "http/connection.h"

namespace respool::http {
namespace {

using namespace std::chrono_literals;
using asio::ip::tcp;
using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;

constexpr unsigned kCoresPerThread = 4;  // the rest are for the work that requests ask for
constexpr auto kAcceptPause = 50ms;
constexpr auto kDrainPause = 10ms;
constexpr auto kDrainOfReads = 1s;

/// One thread with its connections, which no other thread touches.
class Worker {
 public:
  explicit Worker(ServerState& server) : server_(server) {
    sweep();
    thread_ = std::thread([this] { context_.run(); });
  }

  ~Worker() { stop(); }

  Executor executor() { return context_.get_executor(); }

  /// Any thread may call it. `socket` belongs to this worker's executor.
  void adopt(Socket socket) {
    asio::post(context_, [this, socket = std::move(socket)]() mutable {
      const auto connection = std::make_shared<Connection>(std::move(socket), server_, doorbell_);
      connections_.push_back(connection);
      connection->start();
    });
  }

  /// Of any connection. Blocks until the worker's thread has looked.
  bool is_busy(bool counts_reads) {
    std::packaged_task<bool()> look([this, counts_reads] {
      doorbell_->answer();
      return std::ranges::any_of(connections_, [&](const auto& connection) {
        return connection->is_open() && connection->is_busy(counts_reads);
      });
    });
    return asio::post(context_, std::move(look)).get();
  }

  /// Answers that were given before the call still go out, as far as the sockets take them at once.
  void stop() {
    if (!thread_.joinable()) return;
    doorbell_->disconnect();
    asio::post(context_, [this] {
      doorbell_->answer();
      for_each_connection([](Connection& connection) { connection.stop(); });
      context_.stop();
    });
    thread_.join();
  }

 private:
  // One timer for all connections: arming one for each request would cost a system call.
  void sweep() {
    const auto now = Clock::now();
    for_each_connection([now](Connection& connection) { connection.tick(now); });
    std::erase_if(connections_, [](const auto& connection) { return !connection->is_open(); });
    give_way_while_overloaded();

    const Timeouts& timeouts = server_.options.timeouts;
    sweep_timer_.expires_after(
        std::min({timeouts.idle, timeouts.stall, timeouts.linger, timeouts.heartbeat}) / 10);
    sweep_timer_.async_wait([this](const ErrorCode&) { sweep(); });
  }

  /// A thread that wakes takes the core at once, so a flood would break into admitted work for each request
  /// that it then refuses. A batch thread waits its turn, and refuses many together.
  void give_way_while_overloaded() {
    const std::uint64_t turned_away = server_.turned_away;
    const bool is_overloaded = std::exchange(turned_away_, turned_away) != turned_away;
    if (std::exchange(is_overloaded_, is_overloaded) == is_overloaded || usual_policy_ != SCHED_OTHER) return;
    const sched_param no_priority{};
    sched_setscheduler(0, is_overloaded ? SCHED_BATCH : SCHED_OTHER, &no_priority);
  }

  void for_each_connection(const auto& visit) {
    for (const auto& connection : connections_) {
      if (connection->is_open()) visit(*connection);
    }
  }

  ServerState& server_;
  asio::io_context context_{1};
  const std::shared_ptr<Doorbell> doorbell_ =
      std::make_shared<Doorbell>([this] { asio::post(context_, [this] { doorbell_->answer(); }); });
  std::vector<std::shared_ptr<Connection>> connections_;
  Timer sweep_timer_{executor()};
  const int usual_policy_ = sched_getscheduler(0);
  std::uint64_t turned_away_ = 0;  // by the last sweep
  bool is_overloaded_ = false;
  std::thread thread_;
};

std::vector<std::unique_ptr<Worker>> start_workers(ServerState& server) {
  std::vector<std::unique_ptr<Worker>> workers(
      std::max(1U, std::thread::hardware_concurrency() / kCoresPerThread));
  for (auto& worker : workers) worker = std::make_unique<Worker>(server);
  return workers;
}

class Listener final : public Server {
 public:
  explicit Listener(ServerOptions options) : state_{std::move(options)} {}

  ~Listener() override {
    for (const auto& worker : workers_) worker->stop();
  }

  Result<> listen() {
    try {
      asio::ip::basic_resolver<tcp, Executor> resolver(acceptor_.get_executor());
      const tcp::endpoint address = *resolver.resolve(options_.host, std::to_string(options_.port)).begin();
      acceptor_.open(address.protocol());
      acceptor_.set_option(Acceptor::reuse_address(true));
      acceptor_.bind(address);
      acceptor_.listen(kBacklog);
      address_ = acceptor_.local_endpoint();
    } catch (const boost::system::system_error& error) {
      return fail(Code::unavailable, fmt::format("cannot listen on {} port {}: {}", options_.host,
                                                 options_.port, error.code().message()));
    }
    asio::post(acceptor_.get_executor(), [this] { accept(); });
    return {};
  }

  void drain(Clock::time_point deadline) override {
    state_.is_draining = true;
    const auto end_of_reads = Clock::now() + kDrainOfReads;
    for (const auto& worker : workers_) {
      while (Clock::now() < deadline && worker->is_busy(Clock::now() < end_of_reads))
        std::this_thread::sleep_for(kDrainPause);
    }
  }

  std::uint16_t port() const override { return address_.port(); }

  std::string url() const override {
    const auto address = address_.address();
    if (address.is_v4()) {
      return fmt::format("http://{}:{}", address.is_unspecified() ? "127.0.0.1" : address.to_string(),
                         port());
    }
    return fmt::format("http://[{}]:{}", address.is_unspecified() ? "::1" : address.to_string(), port());
  }

 private:
  static constexpr int kBacklog = 65535;  // the kernel lowers it to net.core.somaxconn

  void accept() {
    Worker& worker = *workers_[accepted_++ % workers_.size()];
    acceptor_.async_accept(worker.executor(), [this, &worker](const ErrorCode& error, Socket socket) {
      if (error) return pause(error);
      is_failing_ = false;
      worker.adopt(std::move(socket));
      accept();
    });
  }

  // With no descriptor left the client stays in the backlog, so trying again at once would spin.
  void pause(const ErrorCode& error) {
    if (!std::exchange(is_failing_, true)) spdlog::warn("New connections have to wait: {}", error.message());
    pause_timer_.expires_after(kAcceptPause);
    pause_timer_.async_wait([this](const ErrorCode&) { accept(); });
  }

  ServerState state_;
  const ServerOptions& options_ = state_.options;
  // A vector destroys its first element first, and that worker's pending accept holds another's socket.
  const std::vector<std::unique_ptr<Worker>> workers_ = start_workers(state_);
  Acceptor acceptor_{workers_.front()->executor()};
  Timer pause_timer_{acceptor_.get_executor()};
  tcp::endpoint address_;
  std::size_t accepted_ = 0;
  bool is_failing_ = false;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(ServerOptions options) {
  auto listener = std::make_unique<Listener>(std::move(options));
  RESPOOL_CHECK(listener->listen());
  return listener;
}

bool is_loopback(std::string_view host) {
  if (equals_ignoring_case(host, "localhost")) return true;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.find('\0') != std::string_view::npos) return false;  // the address parser would stop there
  ErrorCode error;
  const auto address = asio::ip::make_address(host, error);
  return !error && address.is_loopback();
}

}  // namespace respool::http
