#include "gateway/access/secrets.h"

#include "graph/privacy.h"
#include "graph/replay/export_file.h"

namespace respool {
namespace {

void mask_webhook(Json& url) {
  if (url.is_string() && !url.get_ref<const std::string&>().empty()) url = "[webhook]";
}

void mask_cron_payload(Json& payload) {
  if (payload.contains("context")) take_secrets(payload["context"]);
  if (payload.contains("webhook")) mask_webhook(payload["webhook"]);
}

void mask_raw_event(Json& event) {
  const std::string_view type = text_member(event, "type");
  if (type == RunQueued::kType) {
    take_secrets(event["run"]["stored_context"]);
    mask_webhook(event["run"]["webhook"]);
  } else if (type == WebhookQueued::kType) {
    mask_webhook(event["webhook"]["url"]);
  } else if (type == CronSet::kType) {
    Json payload = from_text(text_member(event["spec"], "payload"));
    mask_cron_payload(payload);
    event["spec"]["payload"] = to_text(payload);
  }
}

/// Puts "[name]" for each member of `whole` that `kept` lacks.
void label_what_was_taken(const Json& whole, Json& kept) {
  if (!whole.is_object()) return;
  for (const auto& item : whole.items()) {
    if (kept.contains(item.key())) {
      label_what_was_taken(item.value(), kept[item.key()]);
    } else {
      kept[item.key()] = "[" + item.key() + "]";
    }
  }
}

Blob with_labels_for_secrets(const Blob& context) {
  const Json whole = json_of(context);
  Json kept = whole;
  if (take_secrets(kept).is_null()) return context;
  label_what_was_taken(whole, kept);
  return blob_of(kept);
}

}  // namespace

bool sees_secrets(Role role) { return role == Role::admin || role == Role::service; }

Json assistant_for(Role role, Json assistant) {
  if (role == Role::user) assistant["context"] = Json::object();
  if (!sees_secrets(role)) take_secrets(assistant["context"]);
  return assistant;
}

Json cron_for(Role role, Json cron) {
  if (!sees_secrets(role)) mask_cron_payload(cron["payload"]);
  return cron;
}

Result<JsonText> records_for(Role role, JsonText records) try {
  if (sees_secrets(role)) return records;
  Json masked = from_text(records);
  for (Json& record : masked) {
    for (Json& event : record["events"]) mask_raw_event(event);
  }
  return to_text(masked);
} catch (const DecodeError& error) {
  return fail(Code::corrupt_data, error.what());
}

Result<std::string> export_for(Role role, std::string exported) {
  if (sees_secrets(role)) return exported;
  RESPOOL_TRY(recording, read_export(exported));
  for (RecordedEvent& recorded : recording.events) {
    if (auto* queued = std::get_if<RunQueued>(&recorded.event))
      queued->run.stored_context = with_labels_for_secrets(queued->run.stored_context);
  }
  return write_export(recording);
}

}  // namespace respool
