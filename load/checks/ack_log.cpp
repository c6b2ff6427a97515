#include "load/checks/ack_log.h"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "events/json_writer.h"

namespace respool::load {
namespace {

constexpr std::chrono::milliseconds kFlushInterval{10};  // a write for each turn would slow the load down

}  // namespace

Result<> AckLog::open(const std::filesystem::path& file) {
  path_ = file;
  file_.open(file);
  if (file_) return {};
  return fail(Code::invalid_argument,
              fmt::format("cannot create {}: {}", file.string(), std::strerror(errno)));
}

void AckLog::add(std::string_view thread_id, std::size_t turn, std::string_view text, double milliseconds) {
  if (!file_.is_open()) return;
  JsonWriter line;
  line.begin_object().key("thread_id").text(thread_id).key("turn").number(static_cast<std::int64_t>(turn));
  line.key("text").text(text).key("ms").raw(fmt::format("{:.3f}", milliseconds)).end_object();
  lines_ += line.take();
  lines_ += '\n';
  if (std::chrono::steady_clock::now() >= next_flush_) flush();
}

Result<> AckLog::finish() {
  if (!file_.is_open()) return {};
  flush();
  if (file_) return {};
  return fail(Code::storage_failed, "could not write every line of " + path_.string());
}

void AckLog::flush() {
  file_ << lines_ << std::flush;
  lines_.clear();
  next_flush_ = std::chrono::steady_clock::now() + kFlushInterval;
}

}  // namespace respool::load
