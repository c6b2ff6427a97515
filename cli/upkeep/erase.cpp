#include <fmt/format.h>

#include "cli/target.h"
#include "cli/terminal.h"
#include "cli/upkeep/arguments.h"

namespace respool::cli {
namespace {

std::string receipt_entry(const Json& entry) {
  if (entry.is_array()) return joined_labels(entry.get<std::vector<std::string>>());
  if (entry.is_string()) return entry.get<std::string>();
  if (entry.contains("key"))
    return fmt::format("{} {}", receipt_entry(member(entry, "namespace")), text_member(entry, "key"));
  return std::string(text_member(entry, "thread_id"));
}

std::string describe_receipt(const Json& receipt) {
  const auto size = [&](std::string_view key) { return member(receipt, key).size(); };
  const auto total = [&](std::string_view key) { return member(receipt, key).get<std::size_t>(); };
  std::string text = fmt::format("{} {}, {}, {}, {} and {}.\n",
                                 member(receipt, "dry_run") == true ? "This would erase" : "Erased",
                                 counted(size("threads"), "thread"), counted(size("crons"), "cron"),
                                 counted(size("namespaces"), "namespace"), counted(total("items"), "item"),
                                 counted(total("jobs"), "job"));
  const auto list = [&](std::string_view key, std::string_view heading) {
    if (size(key) > 0) text += fmt::format("{}:\n", heading);
    for (const Json& entry : member(receipt, key)) text += fmt::format("  {}\n", receipt_entry(entry));
  };
  list("threads", "Threads");
  list("namespaces", "Namespaces");
  list("written_for", "The items and jobs were written for");
  list("shared_threads", "Kept: other users' threads, on which this user has run");
  list("shared_namespaces", "Kept: namespaces with this name that may be another's; see user_namespaces");
  list("shared_items", "Kept: items that others have changed too, or that have this id only as their key");
  list("shared_assistants", "Kept: assistants that have had this user_id");
  list("read_by", "Kept: threads that have read this memory, and may quote it");
  if (member(receipt, "moved_in") == true)
    text += "Some of this was moved in from another database, which still has it. Erase it there too.\n";
  return text;
}

void note_if_empty(const Json& receipt, const EraseArguments& arguments) {
  const auto has_none = [&](std::string_view key) { return member(receipt, key).empty(); };
  if (has_none("threads") && has_none("crons") && has_none("namespaces") && member(receipt, "items") == 0 &&
      member(receipt, "jobs") == 0)
    note_nothing_found(arguments.user + arguments.thread, text_member(receipt, "space"));
}

}  // namespace

Result<> erase(const EraseArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect_users(patient(arguments.client), arguments.settings));
  const auto ask = [&](bool is_dry_run) {
    Json body = {{"dry_run", is_dry_run}};
    arguments.user.empty() ? body["thread_id"] = arguments.thread : body["user_id"] = arguments.user;
    return target.client().json({"POST", "/respool/erase", to_text(body)});
  };
  if (!arguments.dry_run && !arguments.yes) {
    RESPOOL_TRY(preview, ask(true));
    note(describe_receipt(preview));
    note_if_empty(preview, arguments);
    if (!confirm("Erase this for good?"))
      return fail(Code::cancelled, "nothing was erased; to erase without being asked, pass --yes");
  }
  RESPOOL_TRY(receipt, ask(arguments.dry_run));
  arguments.client.json ? print_json(receipt) : print(describe_receipt(receipt));
  note_if_empty(receipt, arguments);
  return {};
}

}  // namespace respool::cli
