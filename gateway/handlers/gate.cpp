#include "gateway/handlers/gate.h"

#include <algorithm>
#include <map>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "gateway/access/digest.h"
#include "http/guarded_call.h"
#include "models/workers/workers.h"

namespace respool {
namespace {

/// By the names that LangGraph's server gives them.
Json path_parameters(const Exchange& exchange, std::string_view pattern) {
  static const std::map<std::string, std::string, std::less<>> names = {
      {"threads", "thread_id"}, {"runs", "run_id"},         {"assistants", "assistant_id"},
      {"crons", "cron_id"},     {"state", "checkpoint_id"}, {"subgraphs", "namespace"},
      {"ui", "graph_id"}};
  Names segments;
  boost::split(segments, pattern, [](char c) { return c == '/'; });
  Json parameters = Json::object();
  for (std::size_t i = 1; i < segments.size(); ++i) {
    if (segments[i] != "*") continue;
    const std::string& value = exchange.parameters.at(parameters.size());
    parameters[names.at(segments[i - 1])] = value;
  }
  return parameters;
}

Json pairs_of(const http::Fields& fields) {
  Json pairs = Json::array();
  for (const auto& [name, value] : fields) pairs.push_back(Json::array({name, value}));
  return pairs;
}

/// What clients/python/respool/hosting/auth.py takes.
Json message_for(Inquiry& inquiry, const AccessRule& rule) {
  const http::Request& request = inquiry.exchange.request;
  Json message = {{"request",
                   {{"method", request.method},
                    {"path", fmt::format("/{}", fmt::join(request.path, "/"))},
                    {"path_params", path_parameters(inquiry.exchange, rule.path)},
                    {"query", pairs_of(request.query)},
                    {"headers", pairs_of(request.headers)},
                    {"body", request.body}}},
                  {"questions", Json::array()}};
  for (HandlerQuestion& question : inquiry.questions) {
    message["questions"].push_back({{"resource", question.resource},
                                    {"action", question.action},
                                    {"value", std::move(question.value)},
                                    {"is_required", question.is_required},
                                    {"follows", question.follows}});
  }
  return message;
}

/// A handler's HTTPException, in the shape of LangGraph's errors as well as of ours.
http::Response response_to_refusal(const Json& refusal) {
  const int status = std::clamp(refusal.at("status").get<int>(), 300, 599);
  const Json& detail = member(refusal, "detail");
  const Code code = status >= 500 ? Code::internal : status == 401 ? Code::unauthorized : Code::forbidden;
  http::Response response{.status = status,
                          .body = to_text({{"code", name_of(code)},
                                           {"message", detail.is_string() ? detail : Json(to_text(detail))},
                                           {"detail", detail}})};
  for (const auto& item : member(refusal, "headers").items()) {
    const std::string name = boost::to_lower_copy(item.key(), std::locale::classic());
    if (name == "content-length" || name == "transfer-encoding") continue;
    response.headers.emplace_back(
        name, item.value().is_string() ? item.value().get<std::string>() : to_text(item.value()));
  }
  return response;
}

MetadataFilter& filter_on(Clearance& clearance, std::string_view resource) {
  if (resource == "assistants") return clearance.assistants;
  return resource == "crons" ? clearance.crons : clearance.threads;
}

Result<> take_rulings(Inquiry& inquiry, Json& answer) {
  Clearance clearance{.user = std::move(answer.at("user"))};
  for (std::size_t i = 0; i < inquiry.questions.size(); ++i) {
    const HandlerQuestion& question = inquiry.questions[i];
    Json& given = answer.at("rulings").at(i);
    if (given.contains("refusal")) {
      if (question.on_refused) question.on_refused();
      continue;
    }
    const Ruling ruling{std::move(given.at("value")), std::move(given.at("filter")),
                        given.at("is_general") == true};
    if (question.narrows) RESPOOL_CHECK(filter_on(clearance, question.resource).narrow(ruling.filter));
    if (question.on_granted) RESPOOL_CHECK(question.on_granted(ruling, clearance.user));
  }
  // Users share a space, but not their keys.
  for (auto& [name, value] : inquiry.exchange.request.headers) {
    if (name == "idempotency-key" && !value.empty())
      value = digest_of(to_text(Json::array({clearance.user.at("identity"), value})));
  }
  inquiry.exchange.caller.role = Role::service;
  inquiry.exchange.caller.clearance = std::make_shared<const Clearance>(std::move(clearance));
  return {};
}

/// One request on its way through.
class Passage : public std::enable_shared_from_this<Passage> {
 public:
  Passage(Exchange exchange, const AccessRule& rule, std::function<void(Exchange&)> on_passed,
          std::function<void(http::Response)> on_refused)
      : inquiry_{std::move(exchange)},
        rule_(rule),
        on_passed_(std::move(on_passed)),
        on_refused_(std::move(on_refused)) {}

  void begin() {
    const Callback<Json> next = then(&Passage::ask);
    rule_.look_up ? rule_.look_up(inquiry_.exchange, next) : next(Json());
  }

 private:
  /// The steps run on the threads of actors and of workers, which an exception would end.
  Callback<Json> then(Result<> (Passage::*step)(Json&)) {
    return [self = shared_from_this(), step](Result<Json> given) {
      Result<> outcome = fail(Code::internal, "the server hit a fault of its own");
      http::call_guarded([&] { outcome = given ? (*self.*step)(*given) : fail(given.error()); });
      if (!outcome) self->on_refused_(response_for(outcome.error()));
    };
  }

  Result<> ask(Json& stored) {
    Exchange& exchange = inquiry_.exchange;
    RESPOOL_CHECK(exchange.access.check_cookies(exchange.request));
    if (exchange.body.is_null()) exchange.body = Json::object();
    if (rule_.path != "/runs/batch") RESPOOL_CHECK(Fields(exchange.body).status());
    inquiry_.stored = std::move(stored);
    RESPOOL_CHECK(rule_.ask(inquiry_));
    exchange.engine.python()->call("authorize", message_for(inquiry_, rule_), then(&Passage::conclude));
    return {};
  }

  Result<> conclude(Json& answer) {
    if (answer.contains("refusal")) {
      on_refused_(response_to_refusal(answer["refusal"]));
      return {};
    }
    RESPOOL_CHECK(take_rulings(inquiry_, answer));
    on_passed_(inquiry_.exchange);
    return {};
  }

  Inquiry inquiry_;
  const AccessRule& rule_;
  std::function<void(Exchange&)> on_passed_;
  std::function<void(http::Response)> on_refused_;
};

}  // namespace

void pass_gate(Exchange exchange, const AccessRule& rule, std::function<void(Exchange&)> on_passed,
               std::function<void(http::Response)> on_refused) {
  std::make_shared<Passage>(std::move(exchange), rule, std::move(on_passed), std::move(on_refused))->begin();
}

}  // namespace respool
