#pragma once

#include <filesystem>
#include <string>

#include "events/error.h"

namespace respool::cli {

/// The whole file, less a BOM, with LF for each CRLF or CR; "-" is standard input. Refuses one that is not
/// UTF-8.
Result<std::string> read_text_file(const std::filesystem::path& path);

/// An argument's own text, or standard input if it is "-".
Result<std::string> text_or_input(const std::string& argument);

/// Replaces the file. A new one can be read by its owner alone, since it may hold conversations.
Result<> write_text_file(const std::filesystem::path& path, std::string_view text);

}  // namespace respool::cli
