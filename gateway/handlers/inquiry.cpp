#include "gateway/handlers/inquiry.h"

#include "graph/run_body.h"

namespace respool {

HandlerQuestion& Inquiry::ask(std::string resource, std::string action, Json value) {
  return questions.emplace_back(HandlerQuestion{std::move(resource), std::move(action), std::move(value)});
}

HandlerQuestion& Inquiry::ask_about(Json& body, std::string resource, std::string action,
                                    const Json& defaults, const Json& fixed) {
  Json sent = defaults;
  for (const auto& item : sent.items()) {
    if (const Json& given = member(body, item.key()); !given.is_null()) item.value() = given;
  }
  HandlerQuestion& question = ask(std::move(resource), std::move(action), overlaid(sent, fixed));
  question.on_granted = [&body, sent](const Ruling& ruling, const Json& /*user*/) {
    take_changes(body, Fields(sent).keys(), sent, ruling.value);
    return Result<>();
  };
  return question;
}

/// A user who may not read at all, but may do this, is the project's choice.
void Inquiry::keep_to_readable(const Json& thread_id) {
  ask("threads", "read", {{"thread_id", thread_id}}).is_required = false;
}

void take_changes(Json& body, const Names& keys, const Json& sent, const Json& left) {
  for (const std::string& key : keys) {
    if (member(left, key) != member(sent, key)) body[key] = member(left, key);
  }
}

}  // namespace respool
