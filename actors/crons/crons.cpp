#include "actors/crons/crons.h"

#include "actors/each.h"
#include "actors/services.h"

namespace respool {

Result<StreamKey> cron_stream(const CronAddress& address) {
  if (!parse_uuid(address.id)) return fail(no_cron());
  return StreamKey{address.space, StreamKind::cron, address.id};
}

template <class Command>
void Crons::send(const CronAddress& address, Command command, Callback<typename Command::Reply> done) {
  auto stream = cron_stream(address);
  if (!stream) return done(fail(stream.error()));
  services_.gateway.deliver(make_letter(std::move(*stream), share_of(address.space, {}, address.id),
                                        std::move(command), std::move(done), address.clearance));
}

void Crons::create(const std::string& space, CronSpec basis, Json body, Callback<JsonText> done,
                   const ClearancePtr& clearance) {
  const ThreadId thread = basis.thread;
  const AssistantAddress named{std::string(text_member(body, "assistant_id")), basis.assistants, clearance};
  const auto make = [this, space, clearance, basis = std::move(basis), body = std::move(body),
                     done](const Result<Json>& assistant) {
    if (!assistant) return done(fail(assistant.error()));
    CronSpec spec = basis;
    spec.graph = text_member(*assistant, "graph_id");
    spec.payload = to_text({{"assistant_id", member(*assistant, "assistant_id")}});
    send({Stamp::fresh().uuid(), space}, SetCron{body, std::move(spec), clearance}, done);
  };
  if (!thread) return services_.assistants.get(named, make);
  if (const auto sound = check_name("a thread's id", thread.text, kMaxIdBytes); !sound)
    return done(fail(sound.error()));
  services_.gateway.deliver(make_letter(
      {space, StreamKind::thread, thread.text}, {}, GetThread{.with_values = false},
      [this, named, make, done](const Result<JsonText>& found) {
        found ? services_.assistants.get(named, make) : done(found);
      },
      clearance));
}

void Crons::update(const CronAddress& address, Json body, Callback<JsonText> done) {
  send(address, SetCron{.body = std::move(body), .clearance = address.clearance}, std::move(done));
}

void Crons::remove(const CronAddress& address, Callback<> done) {
  send(address, DeleteCron(), std::move(done));
}

void Crons::list(CronQuery query, Callback<std::vector<Json>> done) {
  if (const auto graph = services_.graphs.find(query.assistant))
    query.assistant = assistant_id_of((*graph)->name);
  services_.read_rows<std::vector<Json>>(
      StreamKind::cron, [query = std::move(query)](const Transaction& txn) { return find_crons(txn, query); },
      std::move(done));
}

void Crons::remove_all(CronQuery query, Callback<> done) {
  const auto remove_found = [this, space = query.space,
                             done = std::move(done)](const Result<std::vector<Json>>& crons) {
    if (!crons) return done(fail(crons.error()));
    const auto remove_one = [this, space, crons = *crons](std::size_t index, Callback<> next) {
      remove({std::string(text_member(crons[index], "cron_id")), space}, if_still_there(std::move(next)));
    };
    for_each_index(crons->size(), kStreamsAtOnce, remove_one, done);
  };
  list(std::move(query), remove_found);
}

}  // namespace respool
