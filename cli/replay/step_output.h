#pragma once

#include <string>

#include "events/json.h"

// Steps, changes and findings, from the JSON of the replay routes to text for people.
namespace respool::cli {

/// Prints `label` and `text` at a depth. Further lines of `text` stand deeper, so that what a user or a model
/// wrote cannot pass for a line of ours.
void print_field(int depth, std::string_view label, std::string_view text);

/// Such as `notes.ada/tea v3 (score 0.82): {"text": "..."}`.
std::string describe_item(const Json& item);

class StepPrinter {
 public:
  /// Unless `is_full`, long texts and prompts are cut.
  explicit StepPrinter(bool is_full) : is_full_(is_full) {}

  /// What to ask the route for.
  Json query() const;
  /// `runs` is the list on the step's page. A run's heading comes before its first step.
  void print_step(const Json& step, const Json& runs);
  /// After the last step. Also covers a run that took no step.
  void print_totals(const Json& page);

 private:
  void print_run(const Json& run);
  void print_task(const Json& task);
  void print_call(const Json& call) const;
  void print_model_call(const Json& call) const;
  void print_memory_call(const Json& call) const;
  void print_writes(const Json& writes) const;
  std::string shown(std::string text) const;

  bool is_full_;
  std::string run_;  // whose heading was printed last
};

void print_changes(int depth, const Json& changes);
void print_finding(const Json& finding);
/// The first difference, or else the first finding; null if there is none.
const Json& first_finding(const Json& report);
/// The same text as `print_finding` gives.
std::string describe_finding(const Json& finding);

}  // namespace respool::cli
