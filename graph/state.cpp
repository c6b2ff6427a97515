#include "graph/state.h"

namespace respool {

State State::of_send(const Blob& arg) {
  State state({});
  state.arg_ = arg;
  const Json json = json_of(arg);
  if (!json.is_object()) return state;
  for (const auto& item : json.items()) state.channels_.emplace(item.key(), Value::of(item.value()));
  return state;
}

Json State::get(std::string_view channel) const {
  const auto found = channels_.find(channel);
  return found == channels_.end() ? Json() : found->second.to_json();
}

List State::list(std::string_view channel) const {
  const auto found = channels_.find(channel);
  return found == channels_.end() || found->second.shape != Shape::array ? List() : found->second.list;
}

Json State::last(std::string_view channel) const {
  const List elements = list(channel);
  return elements.empty() ? Json() : json_of(elements.back());
}

Json State::to_json() const { return arg_ ? json_of(arg_) : respool::to_json(channels_); }

}  // namespace respool
