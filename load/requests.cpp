#include "load/requests.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "events/json_writer.h"

namespace respool::load {
namespace {

constexpr std::size_t kQueryBytes = 80;

std::string json_escaped(std::string_view text) {
  std::string quoted;
  append_quoted(quoted, text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string fill_in(std::string pattern, const User& user, std::string_view text,
                    std::string (*encode)(std::string_view)) {
  if (pattern.find("{{") == std::string::npos) return pattern;
  boost::replace_all(pattern, "{{user}}", user.id);
  boost::replace_all(pattern, "{{text}}", encode(text));
  return pattern;
}

/// Each request's body is written front to back, to leave the cores to the server.
JsonWriter& write_messages(JsonWriter& body, std::string_view text) {
  body.key("messages").begin_array().begin_object().raw(R"("role":"user")");
  return body.key("content").text(text).end_object().end_array();
}

JsonWriter& write_namespace(JsonWriter& body, std::string_view key, const User& user, std::string_view kind) {
  return body.key(key).begin_array().text(user.id).text(kind).end_array();
}

/// The first words, as a person would search.
std::string_view query_of(std::string_view text) { return text.substr(0, text.find(' ', kQueryBytes)); }

http::Call run_call(const Activity& activity, const User& user, std::string_view thread,
                    std::string_view text) {
  const bool streams = activity.action == Action::stream;
  JsonWriter body;
  body.begin_object().key("assistant_id").text(activity.graph).raw(R"("if_not_exists":"create")");
  if (streams) body.key("stream_mode").text(activity.stream_mode);
  body.raw(R"("config":{"configurable":{"user_id":)").text(user.id).end_object().end_object().key("input");
  if (activity.input.empty()) {
    write_messages(body.begin_object(), text).end_object();
  } else {
    body.raw(fill_in(activity.input, user, text, json_escaped));
  }
  return {"POST", fmt::format("/threads/{}/runs/{}", thread, streams ? "stream" : "wait"),
          body.end_object().take()};
}

http::Call item_call(const User& user, std::string_view key) {
  return {.target = fmt::format("/store/items?namespace={}.items&key={}", user.id, key)};
}

}  // namespace

http::Call call_for(const Activity& activity, const User& user, std::string_view subject,
                    std::string_view text) {
  JsonWriter body;
  body.begin_object();
  const auto post = [&](const char* target) { return http::Call{"POST", target, body.end_object().take()}; };
  switch (activity.action) {
    case Action::chat:
    case Action::stream: return run_call(activity, user, subject, text);
    case Action::history: return {"POST", fmt::format("/threads/{}/history", subject), R"({"limit":10})"};
    case Action::store_put:
      write_namespace(body, "namespace", user, "items").key("key").text(subject);
      body.key("value").begin_object().key("text").text(text).end_object();
      return {"PUT", "/store/items", body.end_object().take()};
    case Action::store_get: return item_call(user, subject);
    case Action::store_search:
      write_namespace(body, "namespace_prefix", user, "items").key("query").text(query_of(text));
      return post("/store/items/search");
    case Action::memory_add:
      write_messages(body, text).key("user_id").text(user.id).key("infer").json(activity.infers);
      return post("/v3/memories/add/");
    case Action::memory_search:
      body.key("query").text(query_of(text)).key("filters").json({{"user_id", user.id}});
      return post("/v3/memories/search/");
    case Action::extract:
      write_messages(write_namespace(body, "namespace", user, "documents"), text);
      body.key("user_id").text(user.id).key("key").text("profile").key("schema").json(activity.schema);
      return post("/respool/jobs");
    case Action::request: break;
  }
  return {activity.method, fill_in(activity.path, user, text, http::url_encode),
          fill_in(activity.body, user, text, json_escaped)};
}

std::string receipt_id(const Activity& activity, const Json& answer) {
  if (activity.action == Action::extract) return std::string(text_member(answer, "job_id"));
  if (activity.infers) return std::string(text_member(answer, "event_id"));
  const Json& results = member(answer, "results");
  return results.is_array() && !results.empty() ? std::string(text_member(results.front(), "id")) : "";
}

http::Call call_for_receipt(const User& user, const Receipt& receipt) {
  const Activity& activity = *receipt.activity;
  if (activity.action == Action::store_put) return item_call(user, receipt.id);
  const std::string id = http::url_encode(receipt.id);
  if (activity.action == Action::extract) return {.target = "/respool/jobs/" + id};
  return {.target = fmt::format("/v1/{}/{}/", activity.infers ? "event" : "memories", id)};
}

}  // namespace respool::load
