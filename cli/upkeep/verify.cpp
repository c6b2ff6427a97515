#include <fmt/format.h>

#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/upkeep/arguments.h"
#include "persistence/verification.h"

namespace respool::cli {
namespace {

Result<Json> ask_for_check(const VerifyArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(patient(arguments.client)));
  return target.client().json({"POST", "/respool/verify", to_text({{"repair", arguments.repair}})});
}

/// A folder that is too damaged to open is a finding too.
Json report_of_failure(const Error& error) {
  const Json problem = {
      {"file", nullptr}, {"position", nullptr}, {"problem", error.message}, {"repaired", false}};
  return {{"ok", false}, {"found", 1}, {"repaired", 0}, {"problems", Json::array({problem})}};
}

void print_findings(const Json& report) {
  for (const Json& problem : member(report, "problems")) {
    const std::string_view file = text_member(problem, "file");
    print(fmt::format("{}{}{}{}\n", file, file.empty() ? "" : ": ", text_member(problem, "problem"),
                      member(problem, "repaired") == true ? " (repaired)" : ""));
  }
  if (!report.contains("records")) return;
  const auto count = [&](std::string_view key) { return member(report, key).get<std::size_t>(); };
  print(fmt::format("Checked {} of {}, and {}: {}, {} repaired.\n", counted(count("records"), "record"),
                    counted(count("streams"), "stream"), counted(count("derived_rows"), "derived row"),
                    counted(count("found"), "problem"), count("repaired")));
}

std::string remedy_for(const Json& report, bool has_tried_repair) {
  const Json& first = member(report, "problems").front();
  const std::string_view file = text_member(first, "file");
  const std::string_view problem = text_member(first, "problem");
  if (file.empty() && problem.find(kLogFile) != std::string_view::npos)
    return fmt::format("{}. Deleting derived.mdb does not mend the log", problem);
  if (file == kLogFile)
    return "the log is damaged; the streams that are not named still work, and a backup has the rest";
  if (file.empty())
    return "the folder cannot be read; stop the server and delete derived.mdb, or else restore a backup";
  return has_tried_repair
             ? "the log is sound; stop the server and delete derived.mdb, which is then made again"
             : "the log is sound, and --repair mends what is derived from it";
}

}  // namespace

Result<> verify(const VerifyArguments& arguments) {
  auto report = ask_for_check(arguments);
  if (!report && report.error().code != Code::corrupt_data) return fail(report.error());
  if (!report) report = report_of_failure(report.error());
  arguments.client.json ? print_json(*report) : print_findings(*report);
  if (member(*report, "ok") == true) return {};
  return fail(Code::corrupt_data, remedy_for(*report, arguments.repair));
}

}  // namespace respool::cli
