#include "models/retry.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <curl/curl.h>

namespace respool {
namespace {

using std::chrono::milliseconds;

constexpr double kLongestBackoffMs = 30'000;
constexpr double kLongestWaitMs = 1e11;  // past any deadline, yet safe to add to a clock

milliseconds bounded(double ms) { return milliseconds(std::llround(std::clamp(ms, 0.0, kLongestWaitMs))); }

std::optional<double> number_in(const std::string& text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || !std::isfinite(number) || number < 0) return std::nullopt;
  return number;
}

}  // namespace

bool is_transient(int status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

std::optional<milliseconds> requested_wait(const std::string& retry_after_ms, const std::string& retry_after,
                                           std::chrono::system_clock::time_point now) {
  if (const auto ms = number_in(retry_after_ms)) return bounded(*ms);
  if (const auto seconds = number_in(retry_after)) return bounded(*seconds * 1000);
  const std::time_t date = curl_getdate(retry_after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  const std::chrono::duration<double, std::milli> since_epoch = now.time_since_epoch();
  return bounded((static_cast<double>(date) * 1000) - since_epoch.count());
}

milliseconds backoff(milliseconds first, int failures, double jitter) {
  const double doubled = std::ldexp(static_cast<double>(first.count()), failures - 1);
  return bounded(std::min(doubled, kLongestBackoffMs) * (1 - (jitter / 2)));
}

}  // namespace respool
