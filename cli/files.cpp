#include "cli/files.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <fcntl.h>
#include <fmt/format.h>

#include "events/json.h"

namespace respool::cli {

namespace {

Result<std::string> text_from(const std::istream& input, std::string_view name) {
  std::string text = (std::ostringstream() << input.rdbuf()).str();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  if (is_utf8(text) && text.find('\0') == std::string::npos) return text;
  return fail(Code::invalid_argument, fmt::format("{} is not UTF-8 text; save it as UTF-8", name));
}

}  // namespace

Result<std::string> read_text_file(const std::filesystem::path& path) {
  // /dev/stdin cannot be opened when it is a socket, as under Node, or another user's pipe, as under sudo.
  if (path == "-") return text_from(std::cin, "standard input");
  const std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    return fail(Code::not_found,
                fmt::format("cannot read {}: {}", path.string(), std::strerror(file ? EISDIR : errno)));
  }
  return text_from(file, path.string());
}

Result<std::string> text_or_input(const std::string& argument) {
  if (argument == "-") return read_text_file(argument);
  return argument;
}

Result<> write_text_file(const std::filesystem::path& path, std::string_view text) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  const bool is_written = file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file && std::fclose(file) == 0 && is_written) return {};
  return fail(Code::storage_failed, fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

}  // namespace respool::cli
