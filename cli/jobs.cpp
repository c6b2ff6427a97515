#include <fmt/format.h>

#include "cli/job_output.h"
#include "cli/terminal.h"

namespace respool::cli {
namespace {

constexpr std::string_view kJobRow = "{:<36}  {:<19}  {:<9}  {:<9}  {:<24}  {}\n";
constexpr std::size_t kJobCellBytes = 100;

std::string job_path(const JobsArguments& arguments) {
  return "/respool/jobs/" + http::url_encode(arguments.id);
}

void print_job_row(const Json& job) {
  const Json& error = member(job, "error");
  const std::string outcome = error.is_null() ? fmt::format("{} changed", member(job, "changes").size())
                                              : excerpt(text_member(error, "message"), kJobCellBytes);
  print(fmt::format(kJobRow, text_member(job, "job_id"), text_member(job, "created_at").substr(0, 19),
                    text_member(job, "kind"), text_member(job, "status"),
                    excerpt(joined_labels(member(job, "namespace")), kJobCellBytes), outcome));
}

}  // namespace

Result<> jobs_list(const JobsArguments& arguments) {
  Json request{{"namespace", split_labels(arguments.labels)}, {"limit", arguments.limit}};
  if (arguments.status) request["status"] = *arguments.status;
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_TRY(found, target.client().json({"POST", "/respool/jobs/search", to_text(request)}));
  if (!arguments.client.json)
    print(fmt::format(kJobRow, "JOB", "QUEUED (UTC)", "KIND", "STATUS", "NAMESPACE", "OUTCOME"));
  for (const Json& job : member(found, "jobs")) arguments.client.json ? print_json(job) : print_job_row(job);
  return {};
}

Result<> jobs_show(const JobsArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_TRY(job, target.client().json({"GET", job_path(arguments)}));
  arguments.client.json ? print_json(job) : print_job(job);
  return {};
}

Result<> jobs_retry(const JobsArguments& arguments) {
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  RESPOOL_TRY(target, Target::inspect(arguments.client, std::move(options)));
  return post_about_job(target, job_path(arguments) + "/retry", Json::object(), arguments.client.json);
}

Result<> jobs_undo(const JobsArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  return post_about_job(target, job_path(arguments) + "/undo", Json::object(), arguments.client.json);
}

}  // namespace respool::cli
