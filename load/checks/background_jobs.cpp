#include "load/checks/background_jobs.h"

#include <algorithm>
#include <thread>
#include <unordered_set>

#include <fmt/core.h>

#include "load/clock.h"

namespace respool::load {
namespace {

constexpr std::size_t kJobsPerPage = 1000;
constexpr std::chrono::milliseconds kJobPollInterval{250};
constexpr double kJobPatienceSeconds = 120;
constexpr double kNotableBacklogSeconds = 10;

/// The users' jobs with `status`, from the newest page that has any, or with `reads_all` from every page.
std::vector<Json> jobs_of(http::Client& client, const Population& population, const char* status,
                          bool reads_all) {
  std::vector<Json> jobs;
  for (std::size_t offset = 0; reads_all || jobs.empty(); offset += kJobsPerPage) {
    const Json query = {{"status", status}, {"limit", kJobsPerPage}, {"offset", offset}};
    const Json answer = client.json({"POST", "/respool/jobs/search", to_text(query)}).value_or(Json());
    const Json& page = member(answer, "jobs");
    for (const Json& job : page) {
      if (population.owns(member(job, "namespace"))) jobs.push_back(job);
    }
    if (page.size() < kJobsPerPage) break;
  }
  return jobs;
}

/// A job that a user or a run waited for has been counted as an error already.
void count_failed_jobs(http::Client& client, const Population& population, Report& report) {
  std::unordered_set<std::string_view> untroubled;  // accepted jobs, and threads on which no turn failed
  for (const User& user : population.users) {
    for (const Receipt& receipt : user.memories) untroubled.insert(receipt.id);
    for (const PlayedThread& thread : user.threads) {
      if (std::ranges::all_of(thread.turns, &PlayedTurn::acknowledged)) untroubled.insert(thread.id);
    }
  }
  for (const Json& job : jobs_of(client, population, "failed", true)) {
    if (!untroubled.contains(text_member(job, "thread_id")) &&
        !untroubled.contains(text_member(job, "job_id")))
      continue;
    report.add_error(fmt::format("a job failed: {}", text_member(member(job, "error"), "message")));
  }
}

}  // namespace

void await_jobs(http::Client& client, const Population& population, Report& report) {
  const auto start = Clock::now();
  double waited = 0;
  while (waited < kJobPatienceSeconds && !jobs_of(client, population, "pending", false).empty()) {
    std::this_thread::sleep_for(kJobPollInterval);
    waited = in_seconds(Clock::now() - start);
  }
  if (waited >= kJobPatienceSeconds) {
    report.add_error(fmt::format("jobs were still waiting {} s after the load", kJobPatienceSeconds));
  } else if (waited > kNotableBacklogSeconds) {
    report.notes.push_back(fmt::format("Background jobs went on for {:.0f} s after the last turn.", waited));
  }
  count_failed_jobs(client, population, report);
}

}  // namespace respool::load
