// Replaying many threads as a regression test.

#include <span>

#include <fmt/format.h>

#include "cli/files.h"
#include "cli/replay/junit.h"
#include "cli/replay/recordings.h"
#include "cli/replay/replay_request.h"
#include "cli/replay/runs.h"
#include "cli/replay/step_output.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr std::size_t kThreadsPerJobAndBatch = 16;  // a batch of exports is held in memory
constexpr std::size_t kFindingsPrinted = 10;
constexpr auto kProgressInterval = std::chrono::seconds(1);

struct SelectedThread {
  std::string id;
  std::string graph;
  std::vector<std::string> runs;
};

Result<std::vector<SelectedThread>> select_threads(Target& target, const RunFilter& filter) {
  std::vector<SelectedThread> threads;
  std::map<std::string, std::size_t, std::less<>> places;
  RESPOOL_CHECK(for_each_run(target, filter, std::numeric_limits<std::size_t>::max(), [&](const Json& run) {
    const auto [place, is_new] = places.emplace(text_member(run, "thread_id"), threads.size());
    if (is_new) threads.push_back({place->first, std::string(text_member(run, "graph_id"))});
    threads[place->second].runs.emplace_back(text_member(run, "run_id"));
  }));
  if (threads.empty()) return fail(Code::not_found, "no run matches, so nothing was tested");
  return threads;
}

/// Makes calls on several kept-alive connections at once.
class ParallelCalls {
 public:
  ParallelCalls(http::Client& client, std::size_t connections) : client_(client) {
    while (sessions_.size() < connections) sessions_.push_back(client.session());
  }

  /// Each call's body, or its error; a call that is an error already stays one.
  std::vector<Result<std::string>> make(std::vector<Result<http::Call>> calls) {
    calls_ = std::move(calls);
    bodies_.assign(calls_.size(), {});
    next_ = 0;
    for (const auto& session : sessions_) send_next(*session);
    client_.run();
    return std::move(bodies_);
  }

 private:
  void send_next(http::Session& session) {
    for (; next_ < calls_.size() && !calls_[next_]; ++next_) bodies_[next_] = fail(calls_[next_].error());
    if (next_ == calls_.size()) return;
    const std::size_t at = next_++;
    session.send(std::move(*calls_[at]), [this, &session, at](Result<http::Response> response) {
      bodies_[at] = body_of(std::move(response));
      send_next(session);
    });
  }

  http::Client& client_;
  std::vector<std::unique_ptr<http::Session>> sessions_;
  std::vector<Result<http::Call>> calls_;
  std::vector<Result<std::string>> bodies_;
  std::size_t next_ = 0;
};

class Regression {
 public:
  Regression(Recordings& recordings, const ReplayArguments& arguments, Json request)
      : arguments_(arguments),
        request_(std::move(request)),
        are_exported_(recordings.are_exported()),
        keeper_(recordings.keeper().client(), arguments.jobs),
        runner_(recordings.runner().client(), arguments.jobs) {}

  void replay(std::span<const SelectedThread> threads) {
    const std::size_t batch = arguments_.jobs * kThreadsPerJobAndBatch;
    auto reported_at = std::chrono::steady_clock::now();
    while (cases_.size() < threads.size() && can_print()) {
      replay_batch(threads.subspan(cases_.size(), std::min(batch, threads.size() - cases_.size())));
      if (std::chrono::steady_clock::now() - reported_at < kProgressInterval) continue;
      reported_at = std::chrono::steady_clock::now();
      note(fmt::format("Replayed {} of {} threads; {} differ.", cases_.size(), threads.size(),
                       count(failure)));
    }
  }

  Result<> conclude(double seconds) const {
    if (arguments_.junit)
      RESPOOL_CHECK(write_text_file(*arguments_.junit, junit_xml("respool replay", cases_, seconds)));
    if (arguments_.client.json) {
      print_json({{"threads", cases_.size()},
                  {"identical", count(passed)},
                  {"differ", count(failure)},
                  {"skipped", count(skipped)},
                  {"errors", count(error)},
                  {"steps", steps_},
                  {"seconds", seconds}});
    } else {
      print(fmt::format("{} and {} in {:.1f} s: {} identical, {} differ, {} could not be replayed\n",
                        counted(cases_.size(), "thread"), counted(steps_, "step"), seconds, count(passed),
                        count(failure), count(skipped) + count(error)));
    }
    if (count(failure) > 0) return fail(Code::graph_changed, "some replays differ from the record");
    if (count(error) > 0) return fail(Code::unavailable, "some threads could not be read or replayed");
    if (count(skipped) == 0 || (arguments_.allow_skipped && count(passed) > 0)) return {};
    return fail(Code::not_found,
                arguments_.allow_skipped
                    ? "no thread could be replayed in full"
                    : "some threads could not be replayed in full; --allow-skipped lets them pass");
  }

 private:
  using enum TestCase::Outcome;

  void replay_batch(std::span<const SelectedThread> threads) {
    std::vector<Result<http::Call>> calls;
    for (const SelectedThread& thread : are_exported_ ? threads : threads.first(0))
      calls.emplace_back(export_call(thread.id));
    const auto exports = keeper_.make(std::exchange(calls, {}));
    for (std::size_t i = 0; i < threads.size(); ++i) {
      request_["run_ids"] = threads[i].runs;
      request_["thread_id"] = threads[i].id;
      const auto with_export = [this](const std::string& text) {
        return request_with_export(request_, text);
      };
      Result<std::string> body = are_exported_ ? exports[i].map(with_export) : to_text(request_);
      calls.push_back(std::move(body).map(
          [](std::string text) { return http::Call{"POST", "/respool/replay", std::move(text)}; }));
    }
    const auto reports = runner_.make(std::move(calls));
    for (std::size_t i = 0; i < threads.size(); ++i) take(threads[i], reports[i].and_then(parse_json));
  }

  void take(const SelectedThread& thread, const Result<Json>& report) {
    TestCase& test = cases_.emplace_back(TestCase{thread.graph, thread.id});
    if (report) steps_ += report->value("steps", std::size_t{0});
    if (report && member(*report, "verdict") == "identical") return;
    if (report) {
      const Json& finding = first_finding(*report);
      test.outcome = member(*report, "verdict") == "differs" ? failure : skipped;
      test.message = text_member(finding, "message");
      test.details = describe_finding(finding);
    } else {
      test.outcome = error;
      test.message = report.error().message;
      test.details = test.message + '\n';
    }
    if (arguments_.client.json) {
      print_json(report ? *report
                        : Json{{"thread_id", thread.id}, {"verdict", "error"}, {"message", test.message}});
    } else if (++printed_ <= kFindingsPrinted) {
      print_field(0, "Thread", thread.id);
      print(test.details + '\n');
    } else {
      print_field(0, "Thread", fmt::format("{}: {}", thread.id, test.message));
    }
  }

  std::size_t count(TestCase::Outcome outcome) const {
    return std::ranges::count(cases_, outcome, &TestCase::outcome);
  }

  const ReplayArguments& arguments_;
  Json request_;
  bool are_exported_;
  ParallelCalls keeper_;
  ParallelCalls runner_;
  std::vector<TestCase> cases_;
  std::size_t steps_ = 0;
  std::size_t printed_ = 0;
};

}  // namespace

Result<> replay_all(const ReplayArguments& arguments) {
  RESPOOL_TRY(request, replay_request(arguments));
  RESPOOL_TRY(recordings, Recordings::open(arguments, &arguments.settings));
  const auto began = std::chrono::steady_clock::now();
  RESPOOL_TRY(threads, select_threads(recordings.keeper(), arguments.filter));
  note(fmt::format("Replaying {}.", counted(threads.size(), "thread")));
  Regression regression(recordings, arguments, std::move(request));
  regression.replay(threads);
  return regression.conclude(std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}

}  // namespace respool::cli
