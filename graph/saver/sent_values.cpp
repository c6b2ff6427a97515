#include "graph/saver/sent_values.h"

#include <span>

#include <boost/unordered/unordered_flat_set.hpp>
#include <fmt/format.h>

#include "events/python_values.h"

namespace respool {
namespace {

// Looking for a piece costs a pass over the state, which a step's few new messages are not worth.
constexpr std::size_t kLeastPiecesToShare = 16;

List shared_list(const Thread& thread, std::span<Blob> pieces) {
  const Checkpoint* latest = thread.latest();
  if (!latest || pieces.size() < kLeastPiecesToShare) return List(pieces);
  boost::unordered_flat_set<Blob> held;
  for (const auto& [channel, value] : latest->values)
    value.list.for_each([&](const Blob& piece) { held.insert(piece); });
  for (Blob& piece : pieces) {
    if (const auto same = held.find(piece); same != held.end()) piece = *same;
  }
  return List(pieces);
}

Value received_whole(const Thread& thread, const Blob& whole) {
  std::vector<Blob> pieces = cut_python_value(whole);
  if (pieces.empty()) return {Shape::whole, whole};
  // The first piece holds the counts, so it changes while the start of the list does not.
  return {Shape::joined, pieces[0], shared_list(thread, std::span(pieces).subspan(1))};
}

Result<Value> received_list(const Thread& thread, const Value* known, const std::vector<ListPiece>& pieces) {
  const std::size_t known_size = known && known->shape == Shape::array ? known->list.size() : 0;
  List list;
  std::vector<Blob> fresh;
  for (const auto& [element, from, count] : pieces) {
    if (element) {
      fresh.push_back(element);
    } else if (known && count > 0 && from < known_size && count <= known_size - from) {
      list = list + List(std::exchange(fresh, {})) + known->list.slice(from, from + count);
    } else {
      return fail(Code::invalid_argument, "a list names elements that its base does not have");
    }
    if (list.size() + fresh.size() > kMaxSavedListElements)
      return fail(Code::too_large, fmt::format("a list is limited to {} elements", kMaxSavedListElements));
  }
  return Value::of(list + shared_list(thread, fresh));
}

}  // namespace

Result<Value> received(const Thread& thread, const Checkpoint* base, const std::string& channel,
                       const SentValue& sent) {
  if (sent.whole) return received_whole(thread, sent.whole);
  const Value* known = value_at(base, channel);
  if (sent.pieces) return received_list(thread, known, *sent.pieces);
  if (known) return *known;
  return fail(Code::invalid_argument, fmt::format("the base has no value for \"{}\"", channel));
}

SentValue to_send(const Value& value, const Value* known) {
  if (value.shape != Shape::array) return {value.whole()};
  const std::size_t shared =
      known && known->shape == Shape::array ? value.list.common_prefix(known->list) : 0;
  std::vector<ListPiece> pieces;
  if (shared > 0) pieces.push_back({.count = shared});
  value.list.slice(shared, value.list.size()).for_each([&](const Blob& element) {
    pieces.push_back({element});
  });
  return {.pieces = std::move(pieces)};
}

const Value* value_at(const Checkpoint* checkpoint, std::string_view channel) {
  if (!checkpoint) return nullptr;
  const auto found = checkpoint->values.find(channel);
  return found == checkpoint->values.end() ? nullptr : &found->second;
}

}  // namespace respool
