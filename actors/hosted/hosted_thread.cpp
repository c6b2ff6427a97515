#include "actors/hosted/hosted_thread.h"

#include <fmt/format.h>

#include "events/fields.h"
#include "graph/hosted/orders.h"

namespace respool {
namespace {

constexpr auto kPausePerLoss = std::chrono::milliseconds(400);

}  // namespace

std::string HostedThread::graph_name() const {
  const Thread& thread = site_.host.thread();
  if (!thread.has_client || site_.services.graphs.is_hosted(thread.about.graph)) return thread.about.graph;
  const Json metadata = from_text(thread.about.metadata);
  return std::string(text_member(metadata, "graph_id"));
}

void HostedThread::attempt(RunScope& scope, int losses, const std::function<void(Stopped)>& done) {
  const auto on_end = [this, &scope, losses, done, before = progress()](const Result<JsonText>& outcome) {
    if (outcome) return done(Finished());
    if (outcome.error().code != Code::worker_lost) return done(outcome.error());
    const int lost = progress() == before ? losses + 1 : 1;
    if (lost == kMaxWorkersLostPerStep) {
      return done(
          Error{Code::worker_lost, fmt::format("{} workers died in one step of this run; the last time, {}",
                                               lost, outcome.error().message)});
    }
    // At random, so that a run which kills its workers parts company with those that only shared one.
    const auto share = static_cast<int>(std::hash<std::string>()(site_.host.stamp().uuid()) % 100);
    site_.host.at(site_.host.stamp().now() + kPausePerLoss * (lost - 1) * (lost - 1) * share / 100,
                  [this, &scope, lost, done, token = scope.stop.get_token()] {
                    if (!token.stop_requested()) attempt(scope, lost, done);
                  });
  };
  Tenure::start(site_,
                {"run", run_order(site_.host.thread(), scope.spec, *scope.context, site_.streams.wanted()),
                 scope.context, scope.spec.durability == Durability::sync},
                scope.stop.get_token(), on_end);
}

CheckpointId HostedThread::progress() const {
  CheckpointId newest;
  for (const auto& [ns, lineage] : site_.host.thread().lineages) newest = std::max(newest, lineage.latest);
  return newest;
}

void HostedThread::edit(const CheckpointRef& at, const std::vector<Superstep>& supersteps,
                        Callback<JsonText> done) {
  edits_.push_back({at, supersteps_json(supersteps), user(), std::move(done)});
  if (edits_.size() == 1) begin_edit();
}

void HostedThread::keep_input_of(const RunSpec& run, Callback<JsonText> done) {
  const Checkpoint* latest = site_.host.thread().latest();
  const bool is_saved = latest && latest->header.run == run.id && latest->header.source != Source::input;
  if (!run.input || is_saved || run.deletes_thread || !site_.services.graphs.is_hosted(run.graph)) return;
  Json input = Json::object();
  for (const Write& write : *run.input) input[write.channel] = write.value.to_json();
  edits_.push_back({{"", run.from}, supersteps_json({{{kStart, input}}}), nullptr, std::move(done), run.id});
  if (edits_.size() == 1) begin_edit();
}

Result<> HostedThread::check_edit(const Edit& edit) const {
  const CheckpointRef& at = edit.at;
  const Thread& thread = site_.host.thread();
  if (!thread.exists) return fail(no_thread({site_.stream.name}));
  if (!thread.queue.empty() && !edit.run) return fail(run_in_progress());
  if (at.id && !thread.find(at.ns, at.id)) return fail(no_checkpoint(at.id));
  if (!at.ns.empty() && !thread.latest(at.ns))
    return fail(Code::not_found, fmt::format("the thread has no checkpoint namespace \"{}\"", at.ns));
  RESPOOL_TRY(graph, site_.services.graphs.find(graph_name()));
  return check_same_kind(thread, *graph);
}

void HostedThread::begin_edit() {
  Edit& next = edits_.front();
  if (const auto allowed = check_edit(next); !allowed) return end_edit(fail(allowed.error()));
  Json order = thread_order(site_.host.thread(), site_.stream, graph_name(), next.at);
  order["supersteps"] = std::move(next.supersteps);
  order["user"] = std::move(next.user);
  if (const Run* run = site_.host.thread().find(next.run))
    order.update({{"run", next.run.text},
                  {"graph", run->spec.graph},
                  {"configurable", json_of(run->spec.configurable)}});
  editing_ = {};
  Tenure::start(site_, {"edit", to_text(order)}, editing_.get_token(),
                [this](Result<JsonText> outcome) { end_edit(std::move(outcome)); });
}

void HostedThread::end_edit(Result<JsonText> outcome) {
  const Callback<JsonText> done = std::move(edits_.front().done);
  edits_.pop_front();
  done(std::move(outcome));
  if (!edits_.empty()) return begin_edit();
  for (LetterPtr& letter : std::exchange(after_edits_, {})) site_.services.gateway.deliver(std::move(letter));
}

void HostedThread::abandon() {
  editing_.request_stop();
  edits_.clear();
  after_edits_.clear();
}

bool HostedThread::reads(const GetState& query, const Reply<JsonText>& reply) {
  if (is_editing()) {
    after_edits_.push_back(make_letter(site_.stream, {}, query, reply, clearance_));
    return true;
  }
  const Thread& thread = site_.host.thread();
  const Checkpoint* checkpoint = thread.find(query.at.ns, query.at.id);
  if (!is_hosted() || !checkpoint || !checkpoint->header.client) return false;
  const auto& standing = checkpoint->standing;
  if (standing && (standing->next.empty() || (!query.at.id && !query.subgraphs))) return false;
  Json order = thread_order(thread, site_.stream, graph_name(), query.at);
  order["subgraphs"] = query.subgraphs;
  ask("state", order, reply);
  return true;
}

bool HostedThread::reads(const GetHistory& query, const Reply<JsonText>& reply) const {
  const Thread& thread = site_.host.thread();
  if (!is_hosted() || !thread.has_client || !thread.latest(query.at.ns)) return false;
  Json order = thread_order(thread, site_.stream, graph_name(), query.at);
  order.update({{"before", query.before.text}, {"filter", query.metadata}, {"limit", query.limit}});
  ask("history", order, reply);
  return true;
}

/// The worker reads through the saver's routes, which show only what is on disk.
void HostedThread::ask(std::string method, Json order, const Reply<JsonText>& reply) const {
  order["user"] = user();
  site_.services.options.python->call_text(std::move(method), to_text(order), reply);
}

}  // namespace respool
