#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "events/json.h"

namespace respool {

/// A settings or graph file, as JSON that remembers where each value was written.
struct SourceFile {
  std::string name;
  Json json;
  std::map<std::string, std::size_t> lines;  // by JSON pointer

  /// "file:line" of the value at `pointer`, or of the nearest value around it.
  std::string place(const std::string& pointer) const;
};

/// Reads a file as JSON if its name ends in ".json", else as TOML. Dates and times become their text.
Result<SourceFile> read_source_file(const std::filesystem::path& path);

/// The same for text that is already in memory.
Result<SourceFile> parse_source_file(const std::string& name, std::string_view text);

}  // namespace respool
