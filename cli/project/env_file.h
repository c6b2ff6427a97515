#pragma once

#include <map>
#include <string>
#include <string_view>

#include "events/error.h"

namespace respool::cli {

using Variables = std::map<std::string, std::string>;

/// Looks in `variables`, and then in this process's environment.
std::string variable_or(const Variables& variables, const std::string& name, std::string_view fallback);

/// Reads a .env file as python-dotenv does: `export`, comments, both kinds of quotes, values of several
/// lines, and ${NAME} or ${NAME:-fallback}, from an earlier line or else this process. A line that it cannot
/// read is an error, which gives `name` and the line's number but never its text. Lines end in LF.
Result<Variables> parse_env_file(const std::string& name, std::string_view text);

}  // namespace respool::cli
