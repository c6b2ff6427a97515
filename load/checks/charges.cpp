#include "load/checks/charges.h"

#include <fmt/core.h>

#include "load/simulator/reply.h"

namespace respool::load {
namespace {

struct Reach {
  bool models = false;
  bool tools = false;
  bool embedder = false;
};

Reach reach_of(const Scenario& scenario) {
  Reach reach;
  for (const Activity& activity : scenario.mix) {
    const Action action = activity.action;
    const bool is_free = action == Action::history || action == Action::store_get ||
                         (activity.runs_graph() && activity.graph == "echo") || activity.method == "GET";
    if (is_free) continue;
    const bool runs_anything = activity.runs_graph() || action == Action::request;
    reach.embedder = true;
    reach.tools |= runs_anything;
    reach.models |=
        runs_anything || action == Action::extract || (action == Action::memory_add && activity.infers);
  }
  return reach;
}

bool is_real(const Json& model) {
  return !model.is_null() && model != "simulated" && model != kSimulatedModel;
}

}  // namespace

Result<std::vector<std::string>> real_services(http::Client& client, const Scenario& scenario) {
  std::vector<std::string> real;
  const Reach reach = reach_of(scenario);
  if (!reach.embedder) return real;
  RESPOOL_TRY(response, client.call({.target = "/respool/services"}));
  if (response.status == 401) return fail(http::error_of(response));
  const Json services = parse_json(response.body).value_or(Json());
  if (response.status != 200 || !services.contains("models"))
    return std::vector<std::string>{"whatever models and tools it has, which it does not list"};

  for (const Json& model : services["models"]) {
    if (reach.models && is_real(model)) real.push_back("the model " + to_text(model));
  }
  for (const Json& tool : member(services, "tools")) {
    if (reach.tools) real.push_back("the tool " + to_text(tool));
  }
  if (const Json& embedder = member(services, "embedding_service"); is_real(embedder))
    real.push_back("the embedding model " + to_text(embedder));
  return real;
}

}  // namespace respool::load
