#include "actors/cluster/letter_codec.h"

#include <tuple>

#include "events/codec.h"

// Lists a struct's members. Unlike a description, it fails to compile if one is left out.
// NOLINTBEGIN(bugprone-macro-parentheses): these are a type and declarators
#define RESPOOL_TRAVELS(Type, ...)                             \
  template <class Object>                                      \
    requires std::is_same_v<std::remove_const_t<Object>, Type> \
  auto travelling(Object& object) {                            \
    auto& [__VA_ARGS__] = object;                              \
    return std::tie(__VA_ARGS__);                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The codec finds these by their arguments, so they cannot be in an anonymous namespace.
// NOLINTBEGIN(misc-use-internal-linkage)
namespace respool {

RESPOOL_TRAVELS(CancelRun, run, rolls_back, reason)
RESPOOL_TRAVELS(CancelRuns, runs, status, rolls_back)
RESPOOL_TRAVELS(Clearance, user, threads, assistants, crons)
RESPOOL_TRAVELS(Conclusion, status, error, is_paused, has_questions, has_begun)
RESPOOL_TRAVELS(CopyThread, source)
RESPOOL_TRAVELS(CreateThread, metadata, may_exist, life, supersteps)
RESPOOL_TRAVELS(EraseItems, is_whole, keys, jobs, tasks)
RESPOOL_TRAVELS(Follow, follower, run, rejoins_after)
RESPOOL_TRAVELS(GetEffect, at, task, key)
RESPOOL_TRAVELS(GetHistory, at, before, metadata, limit)
RESPOOL_TRAVELS(GetRun, run)
RESPOOL_TRAVELS(GetState, at, subgraphs)
RESPOOL_TRAVELS(GetThread, with_values)
RESPOOL_TRAVELS(HasValues, pattern)
RESPOOL_TRAVELS(ImportThread, events)
RESPOOL_TRAVELS(InspectCheckpoint, id, from, tail)
RESPOOL_TRAVELS(Interest, topics, takes_run_topics, after, replays_last_run, needs_thread, is_watcher,
                clearance)
RESPOOL_TRAVELS(ItemChange, put, if_version)
RESPOOL_TRAVELS(JoinRun, run)
RESPOOL_TRAVELS(ListCalls, at)
RESPOOL_TRAVELS(Listener, streaming, on_accepted, follower)
RESPOOL_TRAVELS(ListRuns, status, offset, limit)
RESPOOL_TRAVELS(NodeEdit, as_node, values, go_to)
RESPOOL_TRAVELS(PatchThread, metadata, life)
RESPOOL_TRAVELS(QueueJob, job, task, waits, may_join)
RESPOOL_TRAVELS(ReadRecords, after, limit, waits)
RESPOOL_TRAVELS(RecordCall, incarnation, task, kind, effect)
RESPOOL_TRAVELS(RecordedEvent, time, event)
RESPOOL_TRAVELS(RefreshItems, keys)
RESPOOL_TRAVELS(RunLabel, id, graph, streaming)
RESPOOL_TRAVELS(RunResult, id, status, error, values, interrupts, description)
RESPOOL_TRAVELS(SaveTogether, saves)
RESPOOL_TRAVELS(Scene, run, ns, node, step, message_id, message_metadata, conclusion)
RESPOOL_TRAVELS(SetCron, body, basis, clearance)
RESPOOL_TRAVELS(StartRun, graph, input, resume, update, go_to, from, configurable, metadata, context,
                recursion_limit, durability, multitask, interrupt_before, interrupt_after, creates_thread,
                deletes_thread, waits, id, delay, kept_for, webhook, assistants, assistant, stored_context,
                thread_metadata, clearance, listener, traceparent, tags)
RESPOOL_TRAVELS(TakeBackJob, job, changes)
RESPOOL_TRAVELS(UpdateState, values, as_node, at)
RESPOOL_TRAVELS(WriteItems, changes, origin)
RESPOOL_TRAVELS(Written, version)

template <class T>
concept Travelling = requires(T& object) { travelling(object); };

template <Travelling T>
void write_to(Encoder& out, const T& object) {
  std::apply([&](const auto&... members) { (out.write(members), ...); }, travelling(object));
}

template <Travelling T>
void read_from(Decoder& in, T& object) {
  std::apply([&](auto&... members) { (in.read(members), ...); }, travelling(object));
}

template <class T>
concept StaysBehind = (std::is_empty_v<T> && !Described<T>) || std::is_same_v<T, FollowerPtr> ||
                      std::is_same_v<T, decltype(Listener::on_accepted)>;

template <StaysBehind T>
void write_to(Encoder& /*out*/, const T& /*object*/) {}

template <StaysBehind T>
void read_from(Decoder& /*in*/, T& /*object*/) {}

template <std::same_as<Json> T>
void write_to(Encoder& out, const T& json) {
  out.write(json.is_null() ? std::string() : to_text(json));
}

void read_from(Decoder& in, Json& json) {
  if (const std::string_view text = in.read_bytes(); !text.empty()) json = from_text(text);
}

template <class T>
void write_to(Encoder& out, const std::shared_ptr<const T>& shared) {
  out.write(shared != nullptr);
  if (shared) out.write(*shared);
}

template <class T>
void read_from(Decoder& in, std::shared_ptr<const T>& shared) {
  if (in.read<bool>()) shared = std::make_shared<const T>(in.read<T>());
}

/// Calls `use` with the index of one of the variant's types, as a constant.
template <class Variant, class Use>
auto with_index_in(Decoder& in, Use use) {
  const auto index = in.read<std::size_t>();
  if (index >= std::variant_size_v<Variant>) throw DecodeError("a message is of an unknown kind");
  return boost::mp11::mp_with_index<std::variant_size_v<Variant>>(index, use);
}

template <class... Types>
void write_to(Encoder& out, const std::variant<Types...>& variant) {
  out.write(variant.index());
  std::visit([&](const auto& typed) { out.write(typed); }, variant);
}

template <class... Types>
void read_from(Decoder& in, std::variant<Types...>& variant) {
  with_index_in<std::variant<Types...>>(in, [&](auto index) { in.read(variant.template emplace<index>()); });
}

void write_to(Encoder& out, const Destinations& destinations) {
  out.write(destinations.size());
  for (const auto& [node, arg] : destinations) {
    out.write(node);
    out.write(arg);
  }
}

void read_from(Decoder& in, Destinations& destinations) {
  for (auto left = in.read<std::size_t>(); left > 0; --left)
    in.read(destinations.emplace_back(in.read<std::string>()).arg);
}

void write_to(Encoder& out, const MetadataFilter& filter) { out.write(filter.sources()); }

void read_from(Decoder& in, MetadataFilter& filter) {
  for (const Json& source : in.read<std::vector<Json>>()) {
    if (!filter.narrow(source)) throw DecodeError("a clearance has a filter that is not known here");
  }
}

void write_to(Encoder& out, const Topics& topics) { out.write(topics.bits()); }

void read_from(Decoder& in, Topics& topics) { topics = Topics::of_bits(in.read<std::uint32_t>()); }
// NOLINTEND(misc-use-internal-linkage)

namespace {

template <class T>
std::string encode_reply(const Result<T>& result) {
  std::string bytes;
  BlobTable table;
  Encoder out(bytes, &table);
  out.write(result.has_value());
  if (!result) out.write(result.error());
  if constexpr (!std::is_void_v<T>) {
    if (result) out.write(*result);
  }
  return bytes;
}

template <class T>
Result<T> decode_reply(std::string_view bytes) {
  BlobTable table;
  Decoder in(bytes, &table);
  if (!in.read<bool>()) return fail(in.read<Error>());
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return in.read<T>();
  }
}

}  // namespace

FollowerPtr* follower_in(Letter& letter) {
  if (auto* run = std::get_if<Asked<StartRun>>(&letter.content)) return &run->command.listener.follower;
  auto* follow = std::get_if<Asked<Follow>>(&letter.content);
  return follow ? &follow->command.follower : nullptr;
}

std::string encode_letter(Letter& letter) {
  const FollowerPtr* follower = follower_in(letter);
  const auto* run = std::get_if<Asked<StartRun>>(&letter.content);
  std::string bytes;
  BlobTable table;
  Encoder out(bytes, &table);
  out.write(letter.to);
  out.write(letter.sender);
  out.write(letter.clearance);
  out.write(follower && *follower ? std::optional((*follower)->interest()) : std::nullopt);
  out.write(run && run->command.listener.on_accepted);
  out.write(letter.content.index());
  std::visit([&](const auto& asked) { out.write(asked.command); }, letter.content);
  return bytes;
}

ArrivedLetter decode_letter(std::string_view bytes, const std::function<void(std::string)>& on_reply) {
  using Content = decltype(Letter::content);
  BlobTable table;
  Decoder in(bytes, &table);
  auto to = in.read<StreamKey>();
  auto sender = in.read<std::string>();
  auto clearance = in.read<ClearancePtr>();
  ArrivedLetter arrived{nullptr, in.read<std::optional<Interest>>(), in.read<bool>()};
  arrived.letter = with_index_in<Content>(in, [&](auto index) {
    using Command = decltype(std::variant_alternative_t<index, Content>::command);
    const auto done = [on_reply](const Result<typename Command::Reply>& result) {
      on_reply(encode_reply(result));
    };
    return make_letter(std::move(to), std::move(sender), in.read<Command>(), done, std::move(clearance));
  });
  return arrived;
}

void answer_letter(const Letter& letter, std::string_view reply) {
  std::visit([&]<class Command>(
                 const Asked<Command>& asked) { asked.reply(decode_reply<typename Command::Reply>(reply)); },
             letter.content);
}

std::string encode_moment(const StreamMoment& moment, std::shared_ptr<const Scene>& last) {
  std::string bytes;
  Encoder out(bytes);
  out.write(std::exchange(last, moment.scene) == moment.scene ? nullptr : moment.scene);
  out.write(moment.id);
  out.write(moment.time);
  out.write(moment.topic);
  out.write(moment.text());
  return bytes;
}

StreamMoment decode_moment(std::string_view bytes, std::shared_ptr<const Scene>& last) {
  Decoder in(bytes);
  in.read(last);
  return {in.read<StreamId>(), in.read<Time>(), in.read<Topic>(), last, in.read<std::string>()};
}

}  // namespace respool
