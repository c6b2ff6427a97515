#pragma once

#include <string>
#include <string_view>

#include "events/json.h"

// All output goes through here, so that stored text and a model's cannot drive the terminal. Control
// characters other than newline and tab, and marks that reorder text, are shown as \uXXXX, which leaves
// JSON valid and unchanged in meaning. Carriage returns are dropped.
namespace respool::cli {

/// Writes to standard output at once.
void print(std::string_view text);
void print_json(const Json& value);
/// False once a write has failed, as when the reader of a pipe has gone.
bool can_print();

/// Writes a line to standard error, which keeps standard output for results.
void note(std::string_view line);

/// `text` on one line, cut to about `max_bytes`.
std::string excerpt(std::string_view text, std::size_t max_bytes);

}  // namespace respool::cli
