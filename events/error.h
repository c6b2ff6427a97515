#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <tl/expected.hpp>

namespace respool {

/// What went wrong. Codes are stored in the log and matched by clients: add to the end, never renumber.
enum class Code : std::uint8_t {
  invalid_argument = 1,
  not_found = 2,
  already_exists = 3,
  thread_busy = 4,
  too_large = 5,
  overloaded = 6,
  unauthorized = 7,
  forbidden = 8,
  version_conflict = 9,
  storage_failed = 10,
  storage_full = 11,
  corrupt_data = 12,
  unavailable = 13,
  internal = 14,
  model_not_set = 15,
  model_refused = 16,  // the service turned the request down; sending it again will not help
  model_failed = 17,   // the service was unreachable, overloaded or sent nonsense
  timed_out = 18,
  node_failed = 19,
  invalid_update = 20,
  recursion_limit = 21,
  context_lost = 22,
  graph_changed = 23,
  cancelled = 24,
  extraction_failed = 25,
  tool_failed = 26,
  // Of the thread protocol's commands
  unknown_command = 27,
  not_supported = 28,
  no_such_interrupt = 29,
  no_such_subscription = 30,
  worker_lost = 31,
};
BOOST_DESCRIBE_ENUM(Code, invalid_argument, not_found, already_exists, thread_busy, too_large, overloaded,
                    unauthorized, forbidden, version_conflict, storage_failed, storage_full, corrupt_data,
                    unavailable, internal, model_not_set, model_refused, model_failed, timed_out, node_failed,
                    invalid_update, recursion_limit, context_lost, graph_changed, cancelled,
                    extraction_failed, tool_failed, unknown_command, not_supported, no_such_interrupt,
                    no_such_subscription, worker_lost)

/// An enumerator's name as clients see it, such as "not_found".
template <class Enum>
std::string_view name_of(Enum value) {
  return boost::describe::enum_to_string(value, "unknown");
}

struct Error {
  Code code = Code::internal;
  std::string message;  // tells a person what to do
};
BOOST_DESCRIBE_STRUCT(Error, (), (code, message))

template <class T = void>
using Result = tl::expected<T, Error>;

/// Receives the outcome of an asynchronous call, exactly once.
template <class T = void>
using Callback = std::function<void(Result<T>)>;

inline tl::unexpected<Error> fail(Error error) { return tl::unexpected<Error>(std::move(error)); }
inline tl::unexpected<Error> fail(Code code, std::string message) { return fail({code, std::move(message)}); }

}  // namespace respool

/// Returns the error of a failed Result from the enclosing function.
#define RESPOOL_CHECK(result)                                                                  \
  do {                                                                                         \
    if (auto checked = (result); !checked) return ::respool::fail(std::move(checked.error())); \
  } while (false)

/// Declares `name` as the value of a Result, or returns its error from the enclosing function.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator
#define RESPOOL_TRY(name, result)                                               \
  auto name##_result = (result);                                                \
  if (!name##_result) return ::respool::fail(std::move(name##_result.error())); \
  auto& name = *name##_result
// NOLINTEND(bugprone-macro-parentheses)
