#include "load/generator.h"

#include <algorithm>

#include <fmt/core.h>
#include <sys/resource.h>

#include "load/checks/audit.h"
#include "load/checks/background_jobs.h"
#include "load/checks/clean_up.h"
#include "load/pacing.h"
#include "load/results/server_watch.h"
#include "load/results/table.h"
#include "load/results/verdict.h"

namespace respool::load {
namespace {

constexpr std::chrono::milliseconds kPulse{10};

Result<> check_open_files(std::size_t connections) {
  constexpr std::size_t kOtherFiles = 100;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  if (connections + kOtherFiles <= files.rlim_cur) return {};
  return fail(Code::invalid_argument,
              fmt::format("{} users need a connection each, and this process may open {} files; raise "
                          "`ulimit -Hn`, or run several loads",
                          connections, files.rlim_cur));
}

/// Plots get a few dozen to a few hundred points.
Clock::duration window_length(const Scenario& scenario) {
  constexpr double kMostWindows = 600;
  const double seconds = scenario.duration.value_or(0);
  return from_seconds(seconds < 30 && scenario.think == 0 ? 0.25 : std::max(1.0, seconds / kMostWindows));
}

/// The timed part of a load. Its pulse closes the windows, and shows how late this thread is running.
class Performance {
 public:
  Performance(Stage& stage, Pacing& pacing, ServerWatch& server, const LoadOptions& options)
      : stage_(stage), pacing_(pacing), server_(server), options_(options) {}

  void run() {
    const auto start = Clock::now();
    stage_.recorder.start(start);
    window_end_ = start + window_length(stage_.scenario);
    schedule_pulse(start + kPulse);
    pacing_.start([this] {
      stage_.recorder.finish();
      stage_.client.drop_tasks();
    });
    stage_.client.run();
  }

 private:
  void schedule_pulse(Clock::time_point due) {
    stage_.client.at(due, [this, due] {
      schedule_pulse(due + kPulse);
      pulse(due);
    });
  }

  void pulse(Clock::time_point due) {
    const auto now = Clock::now();
    stage_.recorder.note_lag(now - due);
    if (now >= window_end_) {
      window_end_ = now + window_length(stage_.scenario) - kPulse / 2;
      options_.show_progress(progress_line(stage_.recorder.close_window(now, pacing_.unanswered())));
      server_.sample();
    }
    if (options_.is_stopped()) pacing_.stop();
  }

  Stage& stage_;
  Pacing& pacing_;
  ServerWatch& server_;
  const LoadOptions& options_;
  Clock::time_point window_end_;
};

Result<> play(Stage& stage, Population& population, ServerWatch& server, const LoadOptions& options,
              Report& report) {
  RESPOOL_TRY(pacing, Pacing::of(stage, population));
  RESPOOL_CHECK(check_open_files(pacing->connections()));
  if (options.acks) RESPOOL_CHECK(stage.acks.open(*options.acks));
  report.shape = pacing->describe();
  server.start();
  Performance(stage, *pacing, server, options).run();
  return stage.acks.finish();
}

}  // namespace

Result<Report> run_load(http::Client& client, const Scenario& scenario, const Workload& workload,
                        const LoadOptions& options) {
  Report report{.started_at = iso_time(system_time())};
  Recorder recorder(scenario, report);
  AckLog acks;
  Stage stage{client, scenario, workload, recorder, acks};
  Population population{"load-" + stage.ids.uuid().substr(0, 8) + "-"};
  ServerWatch server(client, report);
  RESPOOL_CHECK(play(stage, population, server, options, report));
  server.finish();
  report.user_prefix = population.prefix;
  for (const User& user : population.users) {
    report.users += user.turns > 0 ? 1 : 0;
    report.threads += user.threads.size();
  }

  if (!scenario.is_only_echo()) {
    options.show_progress("Waiting for background jobs");
    await_jobs(client, population, report);
  }
  options.show_progress("Reading back what was written");
  audit(client, workload, population, report);
  if (!options.keeps_data) {
    options.show_progress("Removing what was written");
    clean_up(client, scenario, population, report);
  }
  judge(scenario, report);
  if (options.is_stopped()) report.failures.emplace_back("interrupted before every turn was played");
  return report;
}

}  // namespace respool::load
