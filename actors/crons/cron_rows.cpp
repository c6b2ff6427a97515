#include "actors/crons/cron_rows.h"

#include "events/event_codec.h"
#include "graph/crons/cron.h"
#include "persistence/rows.h"

// The table holds two kinds of row:
//   space, 'c', id -> Cron
//   space, 't', hash of its thread, id -> nothing
namespace respool {
namespace {

std::string crons_of_space(const std::string& space) { return encode(space) + 'c'; }

std::string crons_of_thread(const std::string& space, const ThreadId& thread) {
  return encode(space) + 't' + format_uuid(hash_uuid(thread.text));
}

Cron cron_at(const Transaction& txn, const std::string& space, const std::string& id) {
  const auto row = txn.get(derived_tables::kCrons, crons_of_space(space) + id);
  return row ? unseal(*row).read<Cron>() : Cron();
}

void project_cron(Transaction& txn, const Record& record) {
  const auto& [space, kind, id] = record.stream;
  Cron cron = cron_at(txn, space, id);
  const ThreadId thread = cron.spec.thread;
  BlobTable none;
  for_each_event(record,
                 [&](const EncodedEvent& event) { apply(cron, event.decode<CronEvent>(none), event.time); });
  if (!cron.exists) {
    txn.erase(derived_tables::kCrons, crons_of_space(space) + id);
    return txn.erase(derived_tables::kCrons, crons_of_thread(space, thread) + id);
  }
  txn.put(derived_tables::kCrons, crons_of_space(space) + id, seal(cron));
  if (cron.spec.thread != thread)
    txn.put(derived_tables::kCrons, crons_of_thread(space, cron.spec.thread) + id, {});
}

std::vector<std::string> cron_candidates(const Transaction& txn, const CronQuery& query) {
  if (!query.id.empty()) return parse_uuid(query.id) ? std::vector{query.id} : std::vector<std::string>();
  const std::string prefix =
      query.thread ? crons_of_thread(query.space, query.thread) : crons_of_space(query.space);
  std::vector<std::string> ids;
  Cursor cursor = txn.cursor(derived_tables::kCrons);
  for (auto row = cursor.at_or_after(prefix); row && row->key.starts_with(prefix); row = cursor.next())
    ids.emplace_back(row->key.substr(prefix.size()));
  return ids;
}

}  // namespace

Projection cron_projection() {
  return {"crons", [](Transaction& txn, std::span<const Record> records) {
            for (const Record& record : records) {
              if (record.stream.kind == StreamKind::cron) project_cron(txn, record);
            }
          }};
}

std::vector<Json> find_crons(const Transaction& txn, const CronQuery& query) {
  Json wanted = Json::object();
  if (query.thread) wanted["thread_id"] = query.thread.text;
  if (!query.assistant.empty()) wanted["assistant_id"] = query.assistant;
  if (!query.metadata.empty()) wanted["metadata"] = query.metadata;
  if (query.enabled) wanted["enabled"] = *query.enabled;
  std::vector<Json> found;
  for (const std::string& id : cron_candidates(txn, query)) {
    const Cron cron = cron_at(txn, query.space, id);
    if (!cron.exists || !clears_cron(query.clearance, cron)) continue;
    if (Json shown = cron_json(cron, id); contains(shown, wanted)) found.push_back(std::move(shown));
  }
  return found;
}

}  // namespace respool
