// Keeps the workers alive, and carries calls to and from them. All of its state belongs to one thread.

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <boost/describe/enum_from_string.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/epoll.h>

#include "events/python_values.h"
#include "models/event_loop.h"
#include "models/workers/sources.h"
#include "models/workers/worker_process.h"

namespace respool {
namespace {

constexpr auto kSupervisionTick = std::chrono::milliseconds(250);
constexpr auto kTimeToExit = std::chrono::seconds(5);  // in which it sends its last traces
constexpr auto kPauseAfterFailedStart = std::chrono::seconds(2);
constexpr int kDeathsBeforeGivingUp = 5;  // in a row, of workers that were starting

std::string text_in(const WorkerMessage& message) { return std::string(message.body.bytes()); }

Result<std::string> outcome_in(const WorkerMessage& message) {
  if (message.kind == "done") return python_to_json(message.body);
  Code code = Code::internal;
  if (!message.head.empty()) boost::describe::enum_from_string(message.head[0].c_str(), code);
  return fail(code, text_in(message));
}

class Supervisor final : public Workers {
 public:
  explicit Supervisor(WorkerOptions options) : options_(std::move(options)) {
    if (options_.reloads) sources_ = fingerprint_of_sources(options_.project);
    thread_ = std::thread([this] {
      tick();
      loop_.run();
      end_all();
    });
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() override { Supervisor::stop(); }

  Result<> await_first() { return first_outcome_.get(); }

  const Json& description() const override { return description_; }
  std::size_t count() const override { return options_.count; }

  void submit(WorkerCall call) override {
    post([this, call = std::move(call)]() mutable {
      waiting_.push_back(std::move(call));
      assign_waiting();
    });
  }

  void serve(std::function<void(WorkerNote)> handler) override {
    post([this, handler = std::move(handler)] {
      handler_ = handler;
      for (WorkerNote& request : std::exchange(unserved_, {})) handler_(std::move(request));
    });
  }

  void stop() override {
    {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(is_stopped_, true)) return;
      loop_.post([this] { loop_.stop(); });
    }
    thread_.join();
  }

 private:
  struct OpenCall {
    std::function<void(WorkerNews)> on_news;
    std::unique_ptr<std::stop_callback<EventLoop::Task>> on_cancel;
  };

  enum class Phase : std::uint8_t { starting, ready, retiring, leaving };

  struct Worker {
    std::unique_ptr<WorkerProcess> process;
    int generation = 0;  // of the sources
    Phase phase = Phase::starting;
    Duration silence{};  // counted in ticks, so that a pause of the server's own is not held against it
    bool awaits_room = false;
    std::map<std::uint64_t, OpenCall> calls;
  };

  /// Answers a worker's request once, with a refusal if nobody else does.
  struct Replier {
    Replier(Supervisor& owner, std::uint64_t worker, std::uint64_t request)
        : owner(owner), worker(worker), request(request) {}
    Replier(const Replier&) = delete;
    Replier& operator=(const Replier&) = delete;
    ~Replier() { reply({409, R"({"code":"cancelled","message":"the run is no longer this worker's"})"}); }

    void reply(const WorkerReply& given) {
      if (request == 0) return;
      WorkerMessage message{
          "reply", 0, std::exchange(request, 0), {std::to_string(given.status)}, Blob(given.body)};
      owner.post([&to = owner, id = worker, message = std::move(message)] { to.send(id, message); });
    }

    Supervisor& owner;
    std::uint64_t worker;
    std::uint64_t request;
  };

  void post(EventLoop::Task task) {
    const std::scoped_lock lock(mutex_);
    if (!is_stopped_) loop_.post(std::move(task));
  }

  // Supervision

  void tick() {
    std::vector<std::uint64_t> silent;
    for (auto& [id, worker] : workers_) {
      // Importing may hold the interpreter for long, and so far the worker holds no run.
      if (worker.phase != Phase::starting) worker.silence += kSupervisionTick;
      if (worker.silence > options_.lease) silent.push_back(id);
      if (worker.phase == Phase::retiring && worker.calls.empty()) {
        worker.phase = Phase::leaving;
        worker.process->hang_up();
      }
    }
    for (const std::uint64_t id : silent) lose(id, "was silent past its lease and ");
    if (options_.reloads) watch_sources();
    fill_places();
    ticker_.set(EventLoop::Clock::now() + kSupervisionTick, [this] { tick(); });
  }

  void watch_sources() {
    const std::size_t sources = fingerprint_of_sources(options_.project);
    if (std::exchange(sources_, sources) == sources) return;
    spdlog::info("the project has changed; starting new workers");
    ++generation_;
    next_start_ = {};
    std::vector<std::uint64_t> outdated;
    for (const auto& [id, worker] : workers_) {
      if (worker.phase == Phase::starting) outdated.push_back(id);
    }
    for (const std::uint64_t id : outdated) remove(id);
  }

  void fill_places() {
    auto filled = static_cast<std::size_t>(
        std::ranges::count(workers_, generation_, [](const auto& entry) { return entry.second.generation; }));
    for (; filled < options_.count && EventLoop::Clock::now() >= next_start_; ++filled) {
      auto process = WorkerProcess::spawn(options_);
      if (!process) return on_failed_start(process.error());
      const std::uint64_t id = ++last_id_;
      watch(id, workers_[id] = {std::move(*process), generation_});
    }
  }

  void on_ready(Worker& worker, const WorkerMessage& message) {
    worker.phase = Phase::ready;
    deaths_ = 0;
    const Json description = from_text(python_to_json(message.body));
    if (!std::exchange(has_started_, true)) {
      description_ = description;
      first_.set_value({});
    } else if (description != description_) {
      spdlog::warn("langgraph.json has changed; restart the server to serve new graphs and settings");
    }
    spdlog::info("Python worker {} is ready", worker.process->pid());
    for (auto& [id, other] : workers_) {
      if (other.generation != generation_ && other.phase == Phase::ready) other.phase = Phase::retiring;
    }
    assign_waiting();
  }

  /// Workers of older sources go on serving. With none, whoever waits is told why.
  void on_failed_start(const Error& error) {
    const bool is_repeat = next_start_ > EventLoop::Clock::now();
    next_start_ = EventLoop::Clock::now() + kPauseAfterFailedStart;
    if (!std::exchange(has_started_, true)) return first_.set_value(fail(error));
    if (description_.is_null()) return;  // the server is not going to start
    if (!is_repeat) spdlog::error("{}", error.message);
    if (choose(0)) {
      if (options_.reloads) next_start_ = EventLoop::Clock::time_point::max();
      return;
    }
    const Error refusal{Code::unavailable, "the project's Python workers cannot start; see the server's log"};
    for (const WorkerCall& call : std::exchange(waiting_, {})) call.on_news({.outcome = fail(refusal)});
  }

  Worker remove(std::uint64_t id) {
    Worker worker = std::move(workers_.extract(id).mapped());
    loop_.unwatch(worker.process->socket());
    return worker;
  }

  /// The process is dead before its calls hear of it, so no two workers ever hold one run.
  void lose(std::uint64_t id, std::string_view cause = {}) {
    const Worker worker = remove(id);
    const auto patience = std::chrono::milliseconds(cause.empty() ? 50 : 0);  // to learn its own status
    const std::string fate = fmt::format("Python worker {} {}{}", worker.process->pid(), cause,
                                         worker.process->end(EventLoop::Clock::now() + patience));
    if (worker.phase != Phase::leaving && !description_.is_null()) spdlog::warn("{}", fate);
    for (const auto& [number, call] : worker.calls) call.on_news({.outcome = fail(Code::worker_lost, fate)});
    if (worker.phase == Phase::starting && (!has_started_ || ++deaths_ >= kDeathsBeforeGivingUp))
      on_failed_start({Code::unavailable, fate + " while it started; it needs Python 3.11 or later"});
  }

  void end_all() {
    ticker_.stop();
    flusher_.stop();
    for (const auto& [id, worker] : workers_) worker.process->hang_up();
    const auto deadline = EventLoop::Clock::now() + kTimeToExit;
    for (const auto& [id, worker] : workers_)
      worker.process->end(worker.phase == Phase::starting ? EventLoop::Clock::time_point() : deadline);
    workers_.clear();
    waiting_.clear();
    unserved_.clear();

    handler_ = nullptr;
  }

  // Calls

  std::optional<std::uint64_t> choose(std::size_t affinity) const {
    std::vector<std::pair<std::size_t, std::uint64_t>> loads;
    for (const auto& [id, worker] : workers_) {
      if (worker.phase == Phase::ready) loads.emplace_back(worker.calls.size(), id);
    }
    if (loads.empty()) return std::nullopt;
    const auto least = std::ranges::min(loads);
    const auto preferred = loads[affinity % loads.size()];
    return affinity != 0 && preferred.first <= 2 * least.first ? preferred.second : least.second;
  }

  void assign_waiting() {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const auto id = choose(waiting_.front().affinity);
      if (!id) return;
      if (!waiting_.front().cancellation.stop_requested()) assign(*id, std::move(waiting_.front()));
    }
  }

  void assign(std::uint64_t id, WorkerCall call) {
    const std::uint64_t number = ++last_id_;
    send(id, {"call", number, 0, {call.method}, Blob(call.body)});
    const auto cancel = [this, id, number] {
      const auto worker = workers_.find(id);
      if (worker != workers_.end() && worker->second.calls.erase(number) > 0) send(id, {"cancel", number});
    };
    workers_.at(id).calls[number] = {std::move(call.on_news),
                                     std::make_unique<std::stop_callback<EventLoop::Task>>(
                                         call.cancellation, [this, cancel] { post(cancel); })};
  }

  // The wire

  /// All that one pass of the loop has for a worker goes in one write.
  void send(std::uint64_t id, const WorkerMessage& message) {
    const auto worker = workers_.find(id);
    if (worker == workers_.end()) return;
    worker->second.process->queue(message);
    flusher_.set({}, [this] {
      for (auto& [each_id, each] : workers_) flush(each_id, each);
    });
  }

  void flush(std::uint64_t id, Worker& worker) {
    const bool awaits_room = worker.process->flush();
    if (std::exchange(worker.awaits_room, awaits_room) != awaits_room) watch(id, worker);
  }

  void watch(std::uint64_t id, const Worker& worker) {
    const std::uint32_t events = worker.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN;
    // If this fails the worker is not heard, and its lease runs out.
    (void)loop_.watch(worker.process->socket(), events, [this, id](std::uint32_t) { on_socket(id); });
  }

  void on_socket(std::uint64_t id) {
    Worker& worker = workers_.at(id);
    flush(id, worker);
    auto messages = worker.process->receive();
    if (!messages) return lose(id);
    worker.silence = {};
    std::map<std::uint64_t, WorkerNews> news;
    for (WorkerMessage& message : *messages) {
      if (message.kind == "note") {
        news[message.call].notes.push_back(note_of(id, message));
      } else if (message.kind == "done" || message.kind == "error") {
        news[message.call].outcome = outcome_in(message);
      } else if (message.kind == "request") {
        handler_ ? handler_(note_of(id, message)) : unserved_.push_back(note_of(id, message));
      } else if (message.kind == "ready") {
        on_ready(worker, message);
      } else if (message.kind == "failed") {
        remove(id);
        return on_failed_start({Code::invalid_argument, text_in(message)});
      }
    }
    for (auto& [number, of_call] : news) tell(worker, number, std::move(of_call));
  }

  /// What a worker says of a call that has been taken from it goes no further.
  static void tell(Worker& worker, std::uint64_t number, WorkerNews news) {
    const auto call = worker.calls.find(number);
    if (call == worker.calls.end()) return;
    if (!news.outcome) return call->second.on_news(std::move(news));
    call->second.on_cancel.reset();
    worker.calls.extract(call).mapped().on_news(std::move(news));
  }

  WorkerNote note_of(std::uint64_t id, WorkerMessage& message) {
    WorkerNote note{std::move(message.head), std::move(message.body)};
    if (message.request == 0) return note;
    note.reply = [replier = std::make_shared<Replier>(*this, id, message.request)](const WorkerReply& reply) {
      replier->reply(reply);
    };
    return note;
  }

  const WorkerOptions options_;
  Json description_;  // set before `start` returns
  std::promise<Result<>> first_;
  std::future<Result<>> first_outcome_ = first_.get_future();

  std::mutex mutex_;  // of the flag
  bool is_stopped_ = false;

  EventLoop loop_;
  EventLoop::Timer ticker_{loop_};
  EventLoop::Timer flusher_{loop_};
  std::map<std::uint64_t, Worker> workers_;
  std::deque<WorkerCall> waiting_;  // for a worker
  std::function<void(WorkerNote)> handler_;
  std::vector<WorkerNote> unserved_;
  std::uint64_t last_id_ = 0;  // of a worker or a call
  std::size_t sources_ = 0;
  int generation_ = 0;
  int deaths_ = 0;
  bool has_started_ = false;
  EventLoop::Clock::time_point next_start_;
  std::thread thread_;
};

}  // namespace

Result<std::shared_ptr<Workers>> Workers::start(WorkerOptions options) {
  options.project = std::filesystem::absolute(options.project).lexically_normal();
  auto supervisor = std::make_shared<Supervisor>(std::move(options));
  RESPOOL_CHECK(supervisor->await_first());
  return supervisor;
}

}  // namespace respool
