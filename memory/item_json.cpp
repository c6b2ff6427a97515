#include "memory/item_json.h"

#include "events/json_writer.h"

namespace respool {
namespace {

JsonWriter& write_place(JsonWriter& out, const ItemKey& at) {
  out.key("namespace").begin_array();
  for (const std::string& label : at.ns) out.text(label);
  return out.end_array().key("key").text(at.key);
}

JsonWriter& write_item_members(JsonWriter& out, const Item& item) {
  write_place(out, item.at).key("value").raw(item.value.empty() ? std::string_view("null") : item.value);
  out.key("created_at").text(iso_time(item.created_at)).key("updated_at").text(iso_time(item.updated_at));
  out.key("version").json(item.version);
  if (item.expires_at) out.key("expires_at").text(iso_time(*item.expires_at));
  const Origin& origin = item.origin;
  if (origin.thread) out.key("thread_id").text(origin.thread.text);
  if (origin.run) out.key("run_id").text(origin.run.text);
  if (origin.job) out.key("job_id").text(origin.job.text).key("message_ids").json(origin.messages);
  if (!origin.moved_from.empty()) out.key("moved_from").text(origin.moved_from);
  return item.score ? out.key("score").json(*item.score) : out;
}

JsonWriter& write_item(JsonWriter& out, const std::optional<Item>& item) {
  return item ? write_item_members(out.begin_object(), *item).end_object() : out.null();
}

}  // namespace

std::string reply_json(const std::optional<Item>& item) {
  JsonWriter out;
  return write_item(out, item).take();
}

std::string reply_json(const std::vector<Item>& items) {
  JsonWriter out;
  out.begin_object().key("items").begin_array();
  for (const Item& item : items) write_item_members(out.begin_object(), item).end_object();
  return out.end_array().end_object().take();
}

std::string reply_json(const Written& written) { return to_text({{"version", written.version}}); }

std::string reply_json(const std::vector<Labels>& namespaces) {
  return to_text({{"namespaces", namespaces}});
}

std::string reply_json(const std::vector<Difference>& differences) {
  JsonWriter out;
  out.begin_object().key("differences").begin_array();
  for (const auto& [at, before, after] : differences) {
    write_item(write_place(out.begin_object(), at).key("before"), before);
    write_item(out.key("after"), after).end_object();
  }
  return out.end_array().end_object().take();
}

std::string reply_json(const ChangePage& page) {
  JsonWriter out;
  out.begin_object().key("changes").begin_array();
  for (const auto& [kind, item] : page.changes)
    write_item_members(out.begin_object().key("kind").text(name_of(kind)), item).end_object();
  return out.end_array()
      .key("cursor")
      .text(page.cursor)
      .key("has_more")
      .json(page.has_more)
      .end_object()
      .take();
}

}  // namespace respool
