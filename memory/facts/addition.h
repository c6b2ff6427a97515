#pragma once

#include "memory/facts/dates.h"
#include "memory/facts/fact.h"

// The task of a job of the kind `facts`, whose members have the names that Mem0 gives them.
namespace respool {

/// What the model is told. A project sets these for all adds, and each add may replace any of them.
struct Guidance {
  std::string extraction_prompt;  // replaces ours, and leaves reconciling to a second call
  std::string update_prompt;      // replaces ours
  std::string instructions;       // added to either
  std::string agent_instructions;
  std::string graph_instructions;
  std::string includes;
  std::string excludes;
  std::vector<std::pair<std::string, std::string>> categories;  // each name, and what it is for
  bool with_graph = false;
};

/// Says how some messages become facts.
struct Addition {
  Fact pattern;  // what every new fact starts as: its scope, metadata and the like
  bool infers = true;
  std::optional<LocalTime> timestamp;  // of the conversation, if it is not now
  std::string model;
  Guidance guidance;
};

Guidance read_guidance(Fields& fields);
Addition read_addition(Fields& fields);

/// The members of a request that make up a task, or a project's guidance.
Json addition_task(const Json& request);
Json guidance_in(const Json& request);

/// The item that holds a project's guidance.
ItemKey project_item();

}  // namespace respool
