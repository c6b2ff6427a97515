#include "gateway/mem0/routes.h"

#include <fmt/format.h>

#include "gateway/mem0/replies.h"

namespace respool {
namespace mem0 {
namespace {

constexpr std::string_view kProjectPath = "/api/v1/orgs/organizations/*/projects/*/";

Result<> ping(Exchange& exchange) {
  // npm pings again and again until it has been given some user_email.
  exchange.json_reply()(to_text({{"status", "ok"},
                                 {"org_id", kOrganisationId},
                                 {"project_id", kProjectId},
                                 {"user_email", "respool"}}));
  return {};
}

Result<> get_project(Exchange& exchange) {
  exchange.engine.facts().perform({exchange.caller.tenant}, Guide(),
                                  replying<Json>(exchange, [](const Json& guidance) {
                                    Json project = {{"project_id", kProjectId},
                                                    {"name", kProjectId},
                                                    {"description", ""},
                                                    {"members", Json::array()},
                                                    {"custom_instructions", nullptr},
                                                    {"agent_custom_instructions", nullptr},
                                                    {"custom_categories", nullptr},
                                                    {"enable_graph", false},
                                                    {"multilingual", true}};
                                    project.update(guidance);
                                    return project;
                                  }));
  return {};
}

Result<> update_project(Exchange& exchange) {
  Fields fields(exchange.body);
  refuse_unsupported(fields, {"decay", "memory_depth", "usecase_setting", "retrieval_criteria"});
  RESPOOL_CHECK(fields.status());
  exchange.engine.facts().perform({exchange.caller.tenant}, Guide{exchange.body},
                                  replying<Json>(exchange, [](const Json& /*guidance*/) {
                                    return Json{{"message", "Project updated."}};
                                  }));
  return {};
}

Result<> left_out(Exchange& exchange) {
  const std::string message = fmt::format(
      "{} /{} is not supported: Respool has no organisations, members, webhooks, exports, summaries, "
      "feedback or profile jobs, and is one project; see docs/mem0.md for what takes their place",
      exchange.request.method, fmt::join(exchange.request.path, "/"));
  http::Response response = refusal({Code::invalid_argument, message});
  response.status = 501;
  exchange.responder->respond(std::move(response));
  return {};
}

Routes left_out_routes() {
  Routes routes = {{"DELETE", kProjectPath, left_out}};
  for (const std::string_view path :
       {"/api/v1/orgs/organizations/", "/api/v1/orgs/organizations/*/",
        "/api/v1/orgs/organizations/*/members/", "/api/v1/orgs/organizations/*/projects/",
        "/api/v1/orgs/organizations/*/projects/*/members/", "/api/v1/webhooks/*/",
        "/api/v1/webhooks/projects/*/", "/v1/exports/", "/v1/exports/get/", "/v1/summary/", "/v1/feedback/",
        "/v2/entities/*/*/profile/", "/v2/profiles/*/", "/v2/profiles/jobs/*/"}) {
    for (const std::string_view method : {"GET", "POST", "PUT", "DELETE"})
      routes.push_back({method, path, left_out});
  }
  return routes;
}

}  // namespace

int version_of(const Exchange& exchange) { return exchange.request.path.at(0).back() - '0'; }

bool wants_bare_list(const Exchange& exchange, const Json& request) {
  return version_of(exchange) < 3 && text_member(request, "output_format") != "v1.1";
}

Result<Json> selection_in_query(const Exchange& exchange) {
  Json request = Json::object();
  for (const auto& [name, value] : exchange.request.query) {
    if (name == "categories" || name == "fields") {
      request[name].push_back(value);
      continue;
    }
    if (request.contains(name))
      return fail(Code::invalid_argument, fmt::format("{} is given twice", to_text(name)));
    const Json& given = request[name] =
        name == "metadata" || name == "filters" ? parse_json(value).value_or(Json()) : Json(value);
    if (given.is_null()) {
      return fail(
          Code::invalid_argument,
          fmt::format(
              R"("{}" did not arrive as JSON; give each id as an argument of its own, such as user_id="ada", and metadata as JSON text)",
              name));
    }
  }
  return request;
}

}  // namespace mem0

Routes mem0_routes() {
  using namespace mem0;
  Routes all = {{"GET", "/v1/ping/", ping},
                {"GET", kProjectPath, refusing<get_project>},
                {"PATCH", kProjectPath, refusing<update_project>, Needs::writer_key}};
  // A "*" also matches the empty segment after a final slash, so those that are left out come last.
  for (const Routes& routes : {read_routes(), write_routes(), left_out_routes()})
    all.insert(all.end(), routes.begin(), routes.end());
  return all;
}

}  // namespace respool
