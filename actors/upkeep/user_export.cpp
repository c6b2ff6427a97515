#include "actors/upkeep/user_export.h"

#include <fmt/format.h>

#include "actors/services.h"
#include "actors/upkeep/erasure.h"
#include "memory/item_json.h"
#include "memory/jobs/job_json.h"
#include "persistence/job_tables.h"

namespace respool {
namespace {

void add_export_line(std::string& out, std::string_view type, std::string_view json) {
  fmt::format_to(std::back_inserter(out), "{{\"type\":\"{0}\",\"{0}\":{1}}}\n", type, json);
  if (out.size() <= kMaxPageBytes) return;
  throw StorageError(Code::too_large, fmt::format("a user's export is limited to {} bytes", kMaxPageBytes));
}

void export_namespace(std::string& out, const ItemView& view, const NamespaceHolding& held) {
  const auto rows = ItemRows::of(view.txn, view.space, held.ns);
  for (const std::uint64_t version : held.versions) {
    const auto row = rows ? rows->revision(version) : std::nullopt;
    if (row)
      add_export_line(out, row->replaced_at ? "past_item" : "item",
                      reply_json(std::optional(rows->item(*row))));
  }
  for (const CallId& id : held.jobs) {
    const Job job{job_record(view, id)};
    Json shown = job_json(job);
    shown.erase("changes");  // they are among the items, and what they replaced may be another's
    shown["messages"] = job.spec.messages.empty() ? Json() : from_text(job.spec.messages);
    add_export_line(out, "job", to_text(shown));
  }
}

void export_threads(std::string& out, Services& services, const Holdings& holdings) {
  for (const ThreadId& id : holdings.threads) {
    auto thread = wait_for<JsonText>([&](Callback<JsonText> done) {
      services.gateway.deliver(
          make_letter({holdings.space, StreamKind::thread, id.text}, {}, GetThread(), std::move(done)));
    });
    if (thread || thread.error().code != Code::not_found)
      add_export_line(out, "thread", value_or_throw(std::move(thread)));
  }
}

/// Returns what they were found to hold.
std::vector<Holdings> export_rows(std::string& out, Services& services, const Subject& subject) {
  const Transaction txn = value_or_throw(current_rows(services));
  std::vector<Holdings> spaces = find_holdings(txn, subject, services.options.user_namespaces);
  for (const Holdings& holdings : spaces) {
    for (const NamespaceHolding& held : holdings.namespaces)
      export_namespace(out, {txn, holdings.space, system_time()}, held);
    for (const Json& cron : holdings.crons) add_export_line(out, "cron", to_text(cron));
  }
  return spaces;
}

}  // namespace

Result<std::string> export_subject(Services& services, const Subject& subject) {
  return guarded([&] {
    std::string out;
    add_export_line(
        out, "user",
        to_text(
            {{"user_id", subject.user}, {"space", subject.space}, {"exported_at", iso_time(system_time())}}));
    for (const Holdings& holdings : export_rows(out, services, subject))
      export_threads(out, services, holdings);
    return out;
  });
}

}  // namespace respool
