#include "cli/operation_settings.h"

#include <algorithm>

#include "cli/memory_limit.h"

namespace respool {
namespace {

// Each of these takes a share of the limit. The rest is for what they grow into, and for the page cache.
constexpr std::size_t kLimitPerIdleStateByte = 8;
constexpr std::size_t kLimitPerBodyByte = 16;
constexpr std::size_t kLimitPerByteOfOneBody = 32;  // JSON of tiny values takes about that when parsed
constexpr std::size_t kLimitPerRequest = 65'536;

std::size_t read_mebibytes(Fields& top, std::string_view key, std::int64_t least, std::size_t fallback) {
  return top.has(key) ? static_cast<std::size_t>(top.integer(key, least, least, 16'000'000)) * kMebibyte
                      : fallback;
}

void read_budgets(Fields& top, ServerSettings& settings) {
  const std::size_t limit = settings.memory_limit_bytes =
      read_mebibytes(top, "memory_limit_mb", 16, memory_limit());
  EngineOptions& engine = settings.service.engine;
  engine.memory_budget_bytes = read_mebibytes(
      top, "memory_budget_mb", 1, std::min(engine.memory_budget_bytes, limit / kLimitPerIdleStateByte));
  engine.requests_in_all = std::min(kMaxRequestsInFlight, limit / kLimitPerRequest);
  settings.service.max_body_bytes = std::min(kMaxBodyBytes, limit / kLimitPerByteOfOneBody);
  settings.service.body_budget_bytes = limit / kLimitPerBodyByte;
}

}  // namespace

ServerSettings read_operation(Fields& top, const std::filesystem::path& folder) {
  ServerSettings settings;
  ServiceOptions& service = settings.service;
  if (top.has("host")) service.host = top.required_text("host");
  service.port = static_cast<std::uint16_t>(top.integer("port", service.port, 0, UINT16_MAX));
  if (top.has("data")) settings.data = folder / top.required_text("data");
  if (top.has("drain_seconds"))
    settings.drain =
        std::chrono::ceil<std::chrono::milliseconds>(from_seconds(top.number("drain_seconds", 0, 0, 86'400)));
  read_budgets(top, settings);

  Fields log = top.child("log");
  settings.log_format = log.choice<cli::LogFormat>("format");
  settings.log_level = log.choice<cli::LogLevel>("level").value_or(settings.log_level);
  log.refuse_unknown();
  return settings;
}

}  // namespace respool
