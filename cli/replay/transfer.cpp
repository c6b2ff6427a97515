// Moving a thread between machines, and giving a user their data.

#include <fmt/format.h>

#include "cli/files.h"
#include "cli/memory.h"
#include "cli/replay/recordings.h"
#include "cli/terminal.h"
#include "graph/replay/export_file.h"

namespace respool::cli {
namespace {

/// Null unless it is JSON.
Json opening_line_of(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return parse_json(text.substr(0, text.find('\n'))).value_or(Json());
}

/// An earlier export may be all that is left of a user who has since been erased.
Result<> check_unused(const std::filesystem::path& file) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(file, missing) || std::filesystem::is_empty(file, missing)) return {};
  return fail(Code::already_exists,
              fmt::format("{} exists already; name a new file, or delete that one", file.string()));
}

/// Then its first line, which names the user, is its only one.
void note_if_empty_export(std::string_view text) {
  if (text.find('\n') + 1 != text.size()) return;
  const Json line = parse_json(text).value_or(Json());
  const Json& user = member(line, "user");
  note_nothing_found(text_member(user, "user_id"), text_member(user, "space"));
}

}  // namespace

Result<> export_thread(const ExportArguments& arguments) {
  if (arguments.thread.empty() && arguments.user.empty())
    return fail(Code::invalid_argument, "name a thread, or a user with --user");
  if (arguments.output) RESPOOL_CHECK(check_unused(*arguments.output));
  const bool is_user = !arguments.user.empty();
  RESPOOL_TRY(target, is_user ? Target::inspect_users(patient(arguments.client), arguments.settings)
                              : Target::inspect(arguments.client));
  const http::Call for_user{"GET", "/respool/users/" + http::url_encode(arguments.user) + "/export"};
  RESPOOL_TRY(text, body_of(target.client().call(is_user ? for_user : export_call(arguments.thread))));
  if (is_user) note_if_empty_export(text);
  if (arguments.output) return write_text_file(*arguments.output, text);
  print(text);
  return {};
}

Result<> import_file(const ImportArguments& arguments) {
  RESPOOL_TRY(text, read_text_file(arguments.file));
  const Json opening = opening_line_of(text);
  if (text_member(opening, "type") == "user" && opening.contains("user"))
    return fail(Code::invalid_argument,
                "a user's export cannot be imported; move a thread with `respool export ID`, and facts with "
                "`respool memory list --json`");
  if (!opening.contains(kExportMark)) {
    if (arguments.thread.empty()) return import_memories(arguments.client, text);
    return fail(Code::invalid_argument,
                "--thread needs a file that `respool export` wrote, and this is none");
  }
  RESPOOL_TRY(options, local_settings(arguments.client, arguments.settings));
  options.engine.resume_work = false;
  options.max_body_bytes = kMaxLocalExportBytes;
  RESPOOL_TRY(target, Target::open(arguments.client, std::move(options)));
  RESPOOL_TRY(thread,
              target.client().json({"POST", "/respool/import?thread_id=" + http::url_encode(arguments.thread),
                                    std::move(text)}));
  arguments.client.json ? print_json(thread)
                        : print(fmt::format("Imported thread {}.\n", text_member(thread, "thread_id")));
  return {};
}

}  // namespace respool::cli
