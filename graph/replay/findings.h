#pragma once

#include "graph/attempt.h"

// What a replay can find, and the comparisons that find it. Each takes what was recorded first, and gives
// nothing if today's graph did the same.
namespace respool {

enum class Verdict : std::uint8_t {
  identical,
  differs,
  needs_context,  // the run had runtime context or secrets, which are never stored
  memory_erased,  // the step read a memory that is gone
  no_graph,       // this process cannot run the graph
  not_recorded,   // no run began, or its record has been rewritten
};
BOOST_DESCRIBE_ENUM(Verdict, identical, differs, needs_context, memory_erased, no_graph, not_recorded)

/// The part of a step that differs.
enum class Aspect : std::uint8_t {
  none,
  prompt,  // what a model is sent
  call,    // what a tool or the store is asked, or which calls are made
  writes,  // what a node returns
  state,   // what the reducers make of that
  next,    // which nodes follow
  ending,  // whether and how a node or a run pauses or fails
};
BOOST_DESCRIBE_ENUM(Aspect, none, prompt, call, writes, state, next, ending)

struct Finding {
  Verdict verdict = Verdict::differs;
  Aspect aspect = Aspect::none;
  std::string message;
  Json changes = Json::array();  // from the record to today, as graph/replay/changes.h gives them
  std::string node;              // empty if it is about a whole step or run
  RunId run;
  CheckpointRef from;  // where the step begins; no id if it is about a whole run
  std::int64_t step = 0;
};

struct ReplayReport {
  std::size_t runs = 0;
  std::size_t steps = 0;
  std::vector<Finding> findings;  // in the order of the log

  /// The first difference, or else the first thing that could not be replayed; null if all is identical.
  const Finding* first() const;
  Verdict verdict() const { return first() ? first()->verdict : Verdict::identical; }
};

Json json_of(const ReplayReport& report);

std::optional<Finding> compare_call(const Effect& recorded, const Call& today, const Mask& mask);
Finding dropped_call(EffectKey key, const Effect& recorded);
/// Where a task leads is left to `compare_next`, since an edge can be redrawn and still lead the same way.
std::optional<Finding> compare_endings(const Ending& recorded, const Ending& today, const Mask& mask);
std::optional<Finding> compare_writes(const Writes& recorded, const Writes& today);
std::optional<Finding> compare_states(const Channels& recorded, const Channels& today);
std::optional<Finding> compare_next(const std::vector<Task>& recorded, const std::vector<Task>& today);
/// Each side is a phrase such as "pauses".
std::optional<Finding> compare_courses(const std::string& recorded, const std::string& today);
std::string course_of(const Error& error);

}  // namespace respool
