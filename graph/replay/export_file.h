#pragma once

#include "events/recording.h"

// A recording as JSON Lines, for another machine. docs/replay.md gives the layout.
namespace respool {

/// The member that marks an export's first line, and gives its format's version.
inline constexpr const char* kExportMark = "respool_export";

std::string write_export(const Recording& recording);

/// Takes a BOM, CRLF and blank lines. An error names the line; a file that is cut short is refused.
Result<Recording> read_export(std::string_view text);

}  // namespace respool
