#pragma once

#include <cstdint>

#include <boost/describe/enum.hpp>

// Code logs through spdlog: a sentence, or a JSON object with a "message" and further fields. Neither may
// hold what a user or an outside service wrote, nor a key.
namespace respool::cli {

enum class LogFormat : std::uint8_t { text, json };
BOOST_DESCRIBE_ENUM(LogFormat, text, json)

enum class LogLevel : std::uint8_t { debug, info, warning, error };
BOOST_DESCRIBE_ENUM(LogLevel, debug, info, warning, error)

/// Makes each entry one line in `format`, and leaves out those below `level`.
void format_logs(LogFormat format, LogLevel level);

}  // namespace respool::cli
