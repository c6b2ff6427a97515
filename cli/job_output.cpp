#include "cli/job_output.h"

#include <fmt/format.h>

#include "cli/terminal.h"

namespace respool::cli {

Result<Json> outcome_of(Target& target, const std::string& path, const Json& body, bool as_json) {
  RESPOOL_TRY(response, target.client().call({"POST", path, to_text(body)}));
  auto outcome = parse_json(response.body);
  if (as_json && outcome && outcome->contains("usage")) print_json(*outcome);
  return response.status >= 300 ? fail(http::error_of(response)) : outcome;
}

Result<> post_about_job(Target& target, const std::string& path, const Json& body, bool as_json) {
  RESPOOL_TRY(job, outcome_of(target, path, body, as_json));
  if (!as_json) print_job(job);
  return {};
}

void print_job(const Json& job) {
  const Json& usage = member(job, "usage");
  print(fmt::format("Job {} in {}: {}\n", text_member(job, "job_id"), joined_labels(member(job, "namespace")),
                    text_member(job, "status")));
  print(fmt::format("Model calls: {}; tokens in: {}, out: {}\n", to_text(member(usage, "model_calls")),
                    to_text(member(usage, "input_tokens")), to_text(member(usage, "output_tokens"))));
  if (const Json& error = member(job, "error"); !error.is_null())
    print(fmt::format("Error: {}\n", text_member(error, "message")));
  for (const Json& change : member(job, "changes")) {
    const Json& after = member(change, "after");
    print(fmt::format("{} {}: {}\n", text_member(change, "action"), text_member(change, "key"),
                      to_text(after.is_null() ? member(change, "before") : after)));
  }
  const Json& warnings = member(member(job, "report"), "warnings");
  for (const Json& warning : warnings) print(fmt::format("Warning: {}\n", warning.get<std::string>()));
  if (member(job, "changes").empty() && warnings.empty() && member(job, "status") == "succeeded")
    print("Nothing needed changing.\n");
}

}  // namespace respool::cli
