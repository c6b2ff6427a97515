#include "actors/engine.h"

#include <thread>

#include "actors/cluster/cluster.h"
#include "actors/replay/stored_threads.h"
#include "actors/services.h"
#include "graph/builtins.h"
#include "graph/views.h"
#include "persistence/job_tables.h"
#include "persistence/lmdb_journal.h"
#include "persistence/postgres/postgres_journal.h"

namespace respool {
namespace {

Result<std::unique_ptr<Journal>> open_journal(const EngineOptions& options, const DataFolder& folder,
                                              Metrics& metrics) {
  const CommitListener on_commit = std::bind_front(&Metrics::committed, &metrics);
  if (!options.cluster) return open_lmdb_journal(folder, on_commit);
  return postgres::PostgresJournal::open(options.cluster->database, folder, on_commit);
}

}  // namespace

Result<> bind_user(Json& object, const std::string& user) {
  if (user.empty()) return {};
  if (!member(object, "user_id").is_null() && user_of(object) != user)
    return fail(Code::forbidden, R"("user_id" names another user than the request's credentials do)");
  object["user_id"] = user;
  return {};
}

Result<std::unique_ptr<Engine>> Engine::open(EngineOptions options) {
  GraphSet graphs;
  RESPOOL_TRY(builtins, builtin_graphs());
  if (!options.has_builtin_graphs) builtins.clear();
  for (Graph& graph : builtins) graphs.add(std::move(graph));
  for (Graph& graph : std::exchange(options.graphs, {})) graphs.add(std::move(graph));
  if (options.python) {
    for (const auto& item : member(options.python->description(), "graphs").items())
      graphs.add({.name = item.key(), .is_hosted = true});
  }
  RESPOOL_TRY(folder, options.data ? DataFolder::open(*options.data) : DataFolder::ephemeral());
  auto metrics = std::make_unique<Metrics>();
  RESPOOL_TRY(journal, open_journal(options, *folder, *metrics));
  auto* const shared_journal = dynamic_cast<postgres::PostgresJournal*>(journal.get());
  if (options.wrap_journal) journal = options.wrap_journal(std::move(journal));
  RESPOOL_TRY(derived, DerivedStore::open(*folder, *journal,
                                          {item_projection(), job_projection(), cron_projection()}));
  auto services = std::make_unique<Services>(std::move(options), std::move(graphs), std::move(metrics),
                                             std::move(folder), std::move(journal), std::move(derived));
  RESPOOL_CHECK(services->search.start());
  if (shared_journal) {
    services->cluster = std::make_unique<Cluster>(*services, *shared_journal);
  } else if (services->options.resume_work) {
    services->gateway.start_waking([](const StreamKey& /*stream*/) { return true; });
  }
  return std::unique_ptr<Engine>(new Engine(std::move(services)));
}

Engine::Engine(std::unique_ptr<Services> services) : services_(std::move(services)) {}

Engine::~Engine() = default;

Result<Json> Engine::invoke(const std::string& thread, StartRun run) {
  RESPOOL_TRY(result, ask(ThreadAddress{{thread}}, std::move(run)));
  if (result.error) return fail(*result.error);
  JsonWriter out;
  write_output(out, result.values, result.interrupts);
  return from_text(out.take());
}

void Engine::list_threads(std::string space, std::optional<std::vector<RunId>> runs,
                          Callback<std::vector<ThreadId>> done) {
  const auto query = [space = std::move(space), runs = std::move(runs)](const Transaction& txn) {
    const std::set<ThreadId> ids = threads_of_runs(txn, space, runs);
    return std::vector(ids.begin(), ids.end());
  };
  services_->read_rows<std::vector<ThreadId>>(StreamKind::thread, query, std::move(done));
}

void Engine::copy_thread(const ThreadAddress& source, ThreadId target, Callback<> done) {
  auto stream = stream_of(ThreadAddress{std::move(target), source.space});
  if (!stream) return done(fail(stream.error()));
  send(source, GetWholeThread(),
       [&gateway = services_->gateway, to = *stream, done = std::move(done)](Result<Thread> whole) {
         if (!whole) return done(fail(whole.error()));
         gateway.deliver(make_letter(to, {}, CopyThread{std::move(*whole)}, done));
       });
}

void Engine::drain(std::chrono::steady_clock::time_point deadline) {
  Admission& admission = services_->gateway.admission();
  if (cluster()) cluster()->drain();
  admission.refuse_runs();
  const auto is_busy = [&] {
    return admission.runs_in_flight() > 0 || (cluster() && !cluster()->has_drained());
  };
  while (is_busy() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

bool Engine::is_draining() const { return services_->gateway.admission().refuses_runs(); }

Store& Engine::store() { return services_->store; }

Jobs& Engine::jobs() { return services_->jobs; }

Facts& Engine::facts() { return services_->facts; }

Threads& Engine::threads() { return services_->threads; }

Assistants& Engine::assistants() { return services_->assistants; }

Crons& Engine::crons() { return services_->crons; }

Upkeep& Engine::upkeep() { return services_->upkeep; }

Cluster* Engine::cluster() const { return services_->cluster.get(); }

Replays& Engine::replays() { return services_->replays; }

Stats Engine::stats() const {
  return {services_->residency.actors, services_->residency.bytes, services_->derived->lag(),
          services_->search.graph_lag()};
}

Metrics& Engine::metrics() { return *services_->metrics; }

OutsideServices Engine::outside_services() const {
  const EngineOptions& options = services_->options;
  OutsideServices services;
  for (const auto& [name, model] : options.models) services.models[name] = model.model;
  for (const auto& [name, tool] : services_->outside.tools()) services.tools.push_back(name);
  if (options.embedder && (options.embedder->is_hosted || !options.embedder->base_url.empty()))
    services.embedding_model = options.embedder->model;
  return services;
}

const GraphSet& Engine::graphs() const { return services_->graphs; }

Workers* Engine::python() const { return services_->options.python.get(); }

void Engine::note_address(std::string_view url) const { services_->folder->note_address(url); }

Result<StreamKey> Engine::stream_of(const ThreadAddress& address) {
  return thread_stream(address.space, address.id);
}

Result<StreamKey> Engine::stream_of(const NamespaceAddress& address) {
  RESPOOL_CHECK(check_space(address.space));
  RESPOOL_CHECK(check_labels(address.labels));
  return StreamKey{address.space, StreamKind::memory, namespace_name(address.labels)};
}

Result<StreamKey> Engine::stream_of(const CronAddress& address) { return cron_stream(address); }

void Engine::deliver(LetterPtr letter) { services_->gateway.deliver(std::move(letter)); }

}  // namespace respool
