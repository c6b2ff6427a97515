#include "load/results/report.h"

#include <cmath>

#include "events/json.h"

namespace respool::load {
namespace {

constexpr std::size_t kMostErrorMessages = 10;  // a message may hold an id, and so never repeat
constexpr std::size_t kLongestErrorBytes = 500;

double rounded(double value) { return std::round(value * 1000) / 1000; }

Json times_json(const Percentiles& times) {
  return {{"mean_ms", rounded(times.mean)},
          {"p50_ms", rounded(times.p50)},
          {"p90_ms", rounded(times.p90)},
          {"p99_ms", rounded(times.p99)},
          {"max_ms", rounded(times.max)}};
}

Json tally_json(const Tally& tally, const Json& more) {
  Json object = times_json(tally.latency);
  object["turns"] = tally.turns;
  object["errors"] = tally.errors;
  object["first_token"] = tally.first_token.count > 0 ? times_json(tally.first_token) : Json();
  object.update(more);
  return object;
}

Json entry_json(const ActivityTally& activity) { return tally_json(activity, {{"name", activity.name}}); }

Json entry_json(const Window& window) {
  return tally_json(window, {{"end", rounded(window.end)},
                             {"turns_per_second", rounded(window.turns_per_second)},
                             {"unanswered", window.unanswered}});
}

Json entry_json(const ServerSample& sample) {
  return {{"time", rounded(sample.time)},
          {"heap_mb", rounded(sample.heap_megabytes)},
          {"cores", rounded(sample.cores)}};
}

Json entry_json(const TimeShare& share) {
  return {{"name", share.name}, {"ms", rounded(share.milliseconds)}};
}

Json entry_json(const Trial& trial) {
  return {{"rate", trial.rate},
          {"p99_ms", rounded(trial.p99_ms)},
          {"first_token_p99_ms", rounded(trial.first_token_p99_ms)},
          {"errors", trial.errors},
          {"failure", text_or_null(trial.failure)}};
}

Json list_json(const auto& entries) {
  Json list = Json::array();
  for (const auto& entry : entries) list.push_back(entry_json(entry));
  return list;
}

}  // namespace

void Report::add_error(std::string_view message, std::size_t count) {
  const std::string shown(message.substr(0, kLongestErrorBytes));
  if (errors == 0) first_error = shown;
  errors += count;
  const bool has_room = errors_by_message.size() < kMostErrorMessages || errors_by_message.contains(shown);
  errors_by_message[has_room ? shown : "other errors"] += count;
}

void Report::add_loss(std::size_t count, std::string_view place) {
  if (lost == 0) first_loss = place;
  lost += count;
}

std::string Report::to_json() const {
  const Json health = {{"busy", rounded(generator.busy)},
                       {"lag_p99_ms", rounded(generator.lag_p99_ms)},
                       {"held_back", generator.held_back},
                       {"is_bottleneck", generator.is_bottleneck}};
  return to_text(tally_json(*this, {{"passed", failures.empty()},
                                    {"failures", failures},
                                    {"notes", notes},
                                    {"turns_per_second", rounded(turns_per_second())},
                                    {"started_at", started_at},
                                    {"shape", shape},
                                    {"user_prefix", user_prefix},
                                    {"users", users},
                                    {"threads", threads},
                                    {"seconds", rounded(seconds)},
                                    {"first_error", text_or_null(first_error)},
                                    {"errors_by_message", errors_by_message},
                                    {"checked", checked},
                                    {"lost", lost},
                                    {"unchecked", unchecked},
                                    {"first_loss", text_or_null(first_loss)},
                                    {"generator", health},
                                    {"activities", list_json(activities)},
                                    {"windows", list_json(windows)},
                                    {"server", list_json(server)},
                                    {"time_spent", list_json(time_spent)},
                                    {"trials", list_json(trials)},
                                    {"highest_rate", highest_rate ? Json(*highest_rate) : Json()}}));
}

}  // namespace respool::load
