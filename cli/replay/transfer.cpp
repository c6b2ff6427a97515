// Moving a thread between machines.

#include <fmt/format.h>

#include "cli/files.h"
#include "cli/memory.h"
#include "cli/replay/recordings.h"
#include "cli/terminal.h"
#include "graph/replay/export_file.h"

namespace respool::cli {
namespace {

bool is_thread_export(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return parse_json(text.substr(0, text.find('\n'))).value_or(Json()).contains(kExportMark);
}

}  // namespace

Result<> export_thread(const ExportArguments& arguments) {
  RESPOOL_TRY(target, Target::inspect(arguments.client));
  RESPOOL_TRY(text, body_of(target.client().call(export_call(arguments.thread))));
  if (arguments.output) return write_text_file(*arguments.output, text);
  print(text);
  return {};
}

Result<> import_file(const ImportArguments& arguments) {
  RESPOOL_TRY(text, read_text_file(arguments.file));
  if (!is_thread_export(text)) {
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
