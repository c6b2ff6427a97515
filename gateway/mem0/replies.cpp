#include "gateway/mem0/replies.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "memory/facts/transcript.h"
#include "memory/jobs/job_json.h"

namespace respool::mem0 {
namespace {

constexpr std::int64_t kUsualPageSize = 100;

const char* event_of(bool had_value, bool has_value) {
  if (!has_value) return "DELETE";
  return had_value ? "UPDATE" : "ADD";
}

const char* status_of(const Job& job) {
  if (job.status == JobStatus::pending) return job.attempts == 0 ? "PENDING" : "RUNNING";
  return job.status == JobStatus::failed ? "FAILED" : "SUCCEEDED";
}

Json input_reply(const std::vector<Json>& messages) {
  Json input = Json::array();
  for (const Json& message : messages) {
    const Utterance said = utterance_of(message);
    Json& shown =
        input.emplace_back(Json{{"id", said.message_id}, {"role", said.role}, {"content", said.text}});
    if (!said.speaker.empty()) shown["name"] = said.speaker;
  }
  return input;
}

Json report_of(const Job& job) { return job.report.empty() ? Json() : from_text(job.report); }

/// Clients of different ages look for the text in different places.
Json result_of(const std::string& id, const char* event, const Json& text) {
  Json result;
  result["id"] = id;
  result["event"] = event;
  result["memory"] = result["data"]["memory"] = text;
  return result;
}

void add_missing(std::vector<Relation>& to, const Fact& from, const Fact& other) {
  std::ranges::copy_if(from.relations, back_inserter(to), [&](const Relation& relation) {
    return std::ranges::find(other.relations, relation) == other.relations.end();
  });
}

/// "results", and "relations" if some changed.
Json changes_of(const Job& job) {
  Json reply;
  Json& results = reply["results"] = Json::array();
  std::vector<Relation> added;
  std::vector<Relation> retired;
  for (const Difference& item : job.items) {
    const Fact before = item.before ? fact_of(*item.before) : Fact();
    const Fact after = item.after ? fact_of(*item.after) : Fact();
    Json& result =
        results.emplace_back(result_of(item.at.key, event_of(item.before.has_value(), item.after.has_value()),
                                       item.after ? after.text : before.text));
    if (item.before && item.after) result["previous_memory"] = result["data"]["old_memory"] = before.text;
    if (!after.role.empty()) result["role"] = after.role;
    if (!after.speaker.empty()) result["actor_id"] = after.speaker;
    add_missing(added, after, before);
    add_missing(retired, before, after);
  }
  if (!added.empty() || !retired.empty())
    reply["relations"] = {{"added_entities", relations_json(added)},
                          {"deleted_entities", relations_json(retired)}};
  const Json report = report_of(job);
  for (const Json& id : member(report, "repeated"))
    results.push_back(result_of(id, "NONE", utterance_of(from_text(job.spec.messages).back()).text));
  if (report.contains("warnings")) reply["warnings"] = report["warnings"];
  return reply;
}

}  // namespace

http::Response refusal(const Error& error, Json more) {
  http::Response response = response_for(error);
  more.update(from_text(response.body));
  more["detail"] = error.message;
  response.body = to_text(more);
  return response;
}

Json memory_reply(const Item& item, const std::vector<std::string>& fields) {
  Json memory = memory_json(item);
  memory["session_id"] = memory["run_id"];
  memory["structured_attributes"] = memory["replaced_by"] = nullptr;
  memory["synthesized"] = false;
  if (!fields.empty()) {
    std::erase_if(memory.get_ref<Json::object_t&>(), [&](const auto& entry) {
      return entry.first != "id" && std::ranges::find(fields, entry.first) == fields.end();
    });
  }
  if (!item.score) return memory;
  memory["score"] = *item.score;
  Json& parts = memory["score_breakdown"];
  parts["semantic"] = item.score_parts ? item.score_parts->cosine : *item.score;
  parts["bm25"] = item.score_parts ? item.score_parts->keywords : 0;
  parts["entity"] = 0;
  return memory;
}

Json relations_reply(const std::vector<Item>& items) {
  std::vector<Relation> relations;
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  for (const Item& item : items) {
    // A fact that only fills the page has nothing to do with the query.
    if (item.score == 0.0 || item.value.find(R"("relations":)") == std::string::npos) continue;
    for (Relation& relation : fact_of(item).relations) {
      if (seen.emplace(relation.source, relation.relationship, relation.target).second)
        relations.push_back(std::move(relation));
    }
  }
  return relations_json(relations);
}

Json history_reply(const std::vector<FactChange>& changes) {
  Json rows = Json::array();
  Json before;  // the memory as the last change left it
  for (const auto& [item, input] : changes) {
    const bool is_deleted = item.value.empty();
    const Json own = memory_json(item);
    Json row;
    for (const char* key :
         {"user_id", "agent_id", "app_id", "run_id", "categories", "metadata", "role", "actor_id"})
      row[key] = member(is_deleted ? before : own, key);
    for (const char* key : {"event_id", "thread_id", "message_ids"}) row[key] = own[key];
    row["id"] = format_uuid(hash_uuid(fmt::format("{}/{}", item.at.key, item.version)));
    row["memory_id"] = item.at.key;
    row["event"] = event_of(!before.is_null(), !is_deleted);
    row["old_memory"] = member(before, "memory");
    row["new_memory"] = is_deleted ? Json() : own["memory"];
    row["is_deleted"] = is_deleted;
    row["input"] = input_reply(input);
    row["created_at"] = row["updated_at"] = iso_time(item.updated_at);
    rows.push_back(std::move(row));
    before = is_deleted ? Json() : own;
  }
  return rows;
}

Json addition_reply(const Job& job) {
  Json reply = changes_of(job);
  reply["event_id"] = job.spec.id.text;
  reply["status"] = status_of(job);
  reply["message"] = job.status == JobStatus::pending
                         ? "The messages are stored, and will be read in the background."
                         : fmt::format("Memories changed: {}.", job.items.size());
  return reply;
}

Json event_reply(const Job& job) {
  const bool is_over = job.status != JobStatus::pending;
  const bool is_deletion = job.spec.handoffs.empty() && job.spec.messages == "[]";
  Json event = changes_of(job);
  event["id"] = job.spec.id.text;
  event["event_type"] = is_deletion ? "DELETE_ALL" : "ADD";
  event["status"] = status_of(job);
  event["payload"]["messages"] =
      input_reply(job.spec.messages.empty() ? std::vector<Json>()
                                            : from_text(job.spec.messages).get<std::vector<Json>>());
  if (job.ns.size() == 3) event["payload"][job.ns[1] + "_id"] = job.ns[2];
  event["metadata"] = {{"attempts", job.attempts},
                       {"usage", usage_json(job.use)},
                       {"undone", job.status == JobStatus::undone}};
  event["error"] = job.error ? Json(job.error->message) : Json();
  event["created_at"] = event["started_at"] = iso_time(job.created_at);
  event["updated_at"] = iso_time(job.updated_at);
  event["completed_at"] = is_over ? event["updated_at"] : Json();
  event["latency"] =
      is_over ? Json(std::chrono::duration<double, std::milli>(job.updated_at - job.created_at).count())
              : Json();
  return event;
}

Result<Paging> Paging::of(const Exchange& exchange, Unasked unasked) {
  Json given = exchange.body.is_object() ? exchange.body : Json::object();
  given.update(exchange.query());
  Fields fields(given);
  Paging paging;
  paging.number_ = fields.integer("page", 1, 1, INT32_MAX);
  paging.size_ = fields.integer("page_size", kUsualPageSize, 1, kMaxPageSize);
  paging.is_asked_for_ = fields.has("page") || fields.has("page_size");
  if (!paging.is_asked_for_ && unasked == Unasked::everything) paging.size_ = INT32_MAX;
  RESPOOL_CHECK(fields.status());
  const http::Request& request = exchange.request;
  // A client that follows a link sends its key along, so behind a TLS proxy the link must not be plain.
  const bool is_secure = http::find(request.headers, "x-forwarded-proto").starts_with("https");
  paging.link_ = fmt::format("{}://{}/{}?", is_secure ? "https" : "http", http::find(request.headers, "host"),
                             fmt::join(request.path, "/"));
  for (const auto& [name, value] : request.query) {
    if (name != "page" && name != "page_size")
      paging.link_ += http::url_encode(name) + '=' + http::url_encode(value) + '&';
  }
  return paging;
}

Json Paging::page(std::size_t count, Json results) const {
  const auto link_to = [&](std::size_t number) {
    return Json(fmt::format("{}page={}&page_size={}", link_, number, size_));
  };
  Json page = {{"count", count},
               {"next", offset() + size_ < count ? link_to(number_ + 1) : Json()},
               {"previous", number_ > 1 ? link_to(number_ - 1) : Json()}};
  page["results"] = std::move(results);
  return page;
}

}  // namespace respool::mem0
