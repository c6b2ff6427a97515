#include "cli/log_format.h"

#include <fmt/format.h>
#include <spdlog/formatter.h>
#include <spdlog/spdlog.h>

#include "events/error.h"
#include "events/json_writer.h"
#include "events/time.h"

namespace respool::cli {
namespace {

struct LogEntry {
  std::string time;
  std::string_view level;
  std::string message;
  Json fields = Json::object();
};

LogEntry log_entry_of(const spdlog::details::log_msg& given) {
  const auto level = spdlog::level::to_string_view(given.level);
  LogEntry entry{iso_time(std::chrono::time_point_cast<Duration>(given.time)),
                 {level.data(), level.size()},
                 {given.payload.data(), given.payload.size()}};
  if (auto fields = parse_json(entry.message); fields && fields->is_object()) {
    entry.fields = std::move(*fields);
    entry.message = text_member(entry.fields, "message");
    entry.fields.erase("message");
  }
  return entry;
}

std::string json_log_line(const LogEntry& entry) {
  JsonWriter out;
  out.begin_object().key("time").text(entry.time).key("level").text(entry.level);
  out.key("message").text(entry.message);
  for (const auto& field : entry.fields.items()) out.key(field.key()).json(field.value());
  return out.end_object().take();
}

std::string text_log_line(const LogEntry& entry) {
  std::string line = fmt::format("{} {}: {}", entry.time, entry.level, entry.message);
  for (const auto& field : entry.fields.items())
    line += fmt::format(" {}={}", field.key(), to_text(field.value()));
  return line;
}

class LogLines final : public spdlog::formatter {
 public:
  explicit LogLines(LogFormat format) : format_(format) {}

  void format(const spdlog::details::log_msg& given, spdlog::memory_buf_t& out) override {
    const LogEntry entry = log_entry_of(given);
    out.append((format_ == LogFormat::json ? json_log_line(entry) : text_log_line(entry)) + '\n');
  }

  std::unique_ptr<spdlog::formatter> clone() const override { return std::make_unique<LogLines>(format_); }

 private:
  LogFormat format_;
};

}  // namespace

void format_logs(LogFormat format, LogLevel level) {
  spdlog::set_formatter(std::make_unique<LogLines>(format));
  spdlog::set_level(spdlog::level::from_str(std::string(name_of(level))));
}

}  // namespace respool::cli
