#include "cli/files.h"

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <fmt/format.h>

#include "events/json.h"

namespace respool::cli {

Result<std::string> read_text_file(const std::filesystem::path& path) {
  const std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    return fail(Code::not_found,
                fmt::format("cannot read {}: {}", path.string(), std::strerror(file ? EISDIR : errno)));
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  std::string text = std::move(bytes).str();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (is_utf8(text) && text.find('\0') == std::string::npos) return text;
  return fail(Code::invalid_argument, fmt::format("{} is not UTF-8 text; save it as UTF-8", path.string()));
}

Result<> write_text_file(const std::filesystem::path& path, std::string_view text) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  const bool is_written = file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file && std::fclose(file) == 0 && is_written) return {};
  return fail(Code::storage_failed, fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

}  // namespace respool::cli
