#pragma once

#include <chrono>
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

/// Asks a question to which the answer is yes or no. It is no unless standard input is a terminal.
bool confirm(std::string_view question);

/// One line on standard error that each call replaces, and the destructor removes. If that is not a
/// terminal, it writes a whole line every ten seconds instead.
class ProgressLine {
 public:
  ~ProgressLine();
  void show(std::string_view line);

 private:
  std::chrono::steady_clock::time_point noted_at_ = std::chrono::steady_clock::now();
  bool is_drawn_ = false;
};

/// `text` on one line, cut to about `max_bytes`.
std::string excerpt(std::string_view text, std::size_t max_bytes);

/// Such as "3 runs".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace respool::cli
