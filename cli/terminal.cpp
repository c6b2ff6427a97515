#include "cli/terminal.h"

#include <algorithm>
#include <cstdio>
#include <iostream>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace respool::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";

struct Control {
  unsigned code_point = 0;
  std::size_t bytes = 0;  // 0 if there is none
};

/// The character at the start of `text`, if a terminal would act on it.
Control control_at(std::string_view text) {
  const auto byte = [&](std::size_t at) {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
  };
  if ((byte(0) < 0x20 && byte(0) != '\n' && byte(0) != '\t') || byte(0) == 0x7F) return {byte(0), 1};
  if (byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) <= 0x9F) return {byte(1), 2};
  if (byte(0) != 0xE2) return {};
  const unsigned code_point = 0x2000 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F);
  const bool reorders =
      (code_point >= 0x202A && code_point <= 0x202E) || (code_point >= 0x2066 && code_point <= 0x2069);
  return reorders ? Control{code_point, 3} : Control{};
}

void write(std::FILE* stream, std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const Control control = control_at(text);
    if (control.bytes == 0) {
      shown += text.front();
    } else if (control.code_point != '\r') {
      shown += fmt::format("\\u{:04x}", control.code_point);
    }
    text.remove_prefix(std::max<std::size_t>(control.bytes, 1));
  }
  std::fwrite(shown.data(), 1, shown.size(), stream);
  std::fflush(stream);
}

}  // namespace

void print(std::string_view text) { write(stdout, text); }

void print_json(const Json& value) { print(to_text(value) + '\n'); }

bool can_print() { return std::ferror(stdout) == 0; }

void note(std::string_view line) { write(stderr, std::string(line) + '\n'); }

bool confirm(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0) return false;
  write(stderr, fmt::format("{} [y/N] ", question));
  std::string answer;
  std::getline(std::cin, answer);
  boost::trim(answer);
  return boost::iequals(answer, "y") || boost::iequals(answer, "yes");
}

ProgressLine::~ProgressLine() {
  if (is_drawn_) std::fputs(kClearLine, stderr);
}

void ProgressLine::show(std::string_view line) {
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0) {
    is_drawn_ = true;
    std::fputs(kClearLine, stderr);
    return write(stderr, line.substr(0, terminal.ws_col - 1U));  // a line that wraps could not be replaced
  }
  const auto now = std::chrono::steady_clock::now();
  if (now - noted_at_ < std::chrono::seconds(10)) return;
  noted_at_ = now;
  note(line);
}

std::string excerpt(std::string_view text, std::size_t max_bytes) {
  std::size_t size = std::min(text.size(), max_bytes);
  while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;  // to the end of the character
  std::string line(text.substr(0, size));
  std::ranges::replace(line, '\n', ' ');
  return size < text.size() ? line + "..." : line;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace respool::cli
