// The parsers of what is stored, and of single values.

#include <fmt/format.h>

#include "events/cron_events.h"
#include "events/event_codec.h"
#include "events/filter.h"
#include "events/memory_events.h"
#include "events/msgpack.h"
#include "events/python_values.h"
#include "graph/saver/calls.h"
#include "memory/facts/dates.h"
#include "tests/fuzz/targets/samples.h"
#include "tests/fuzz/targets/target.h"

namespace respool::fuzz {
namespace {

using namespace std::string_literals;

template <class Event>
Record rewritten_as(const Record& record) {
  Record copy = record;
  copy.events.clear();
  BlobTable read;
  BlobTable written;
  for_each_event(record, [&](const EncodedEvent& encoded) {
    append_event(copy, encoded.decode<Event>(read), encoded.time, written);
  });
  return copy;
}

std::string rewritten(std::string_view bytes) {
  const auto record = decode<Record>(bytes);
  if (record.stream.kind == StreamKind::thread) return encode(rewritten_as<ThreadEvent>(record));
  if (record.stream.kind == StreamKind::memory) return encode(rewritten_as<MemoryEvent>(record));
  return encode(rewritten_as<CronEvent>(record));
}

bool record(std::string_view input) {
  std::string clean;
  try {
    clean = rewritten(input);
  } catch (const DecodeError&) {
    return false;
  }
  require(rewritten(clean) == clean, "a record reads back as it was written");
  return true;
}

std::vector<std::string> record_seeds() {
  Record thread{.stream = {.name = "sample"}};
  Record memory{.stream = {.kind = StreamKind::memory}};
  Record cron{.stream = {.kind = StreamKind::cron}};
  BlobTable table;
  for (const auto& [time, event] : sample_recording().events) append_event(thread, event, time, table);
  boost::mp11::mp_for_each<MemoryEvent>(
      [&](auto event) { append_event(memory, MemoryEvent(event), {}, table); });
  boost::mp11::mp_for_each<CronEvent>([&](auto event) { append_event(cron, CronEvent(event), {}, table); });
  return {encode(thread), encode(memory), encode(cron)};
}

template <class Call>
bool reads_as(std::string_view input) try {
  Call call;
  MsgpackReader in(input);
  in.read(call);
  MsgpackReader whole(input);
  whole.skip();
  require(in.rest() == whole.rest(), "reading a call takes one whole value");
  return true;
} catch (const DecodeError&) {
  return false;
}

bool msgpack(std::string_view input) {
  const Blob value(input, "msgpack");
  const std::string json = python_to_json(value);
  require(is_json(json), "any value can be shown as JSON");
  std::string joined;
  for (const Blob& piece : cut_python_value(value)) joined += piece.bytes();
  require(joined.empty() || joined == input, "the pieces of a value give it back");
  const bool is_checkpoint = reads_as<PutCheckpoint>(input);
  return reads_as<PutWrites>(input) || is_checkpoint || !json.starts_with(R"({"opaque")");
}

std::string packed(const Json& value) {
  std::string bytes;
  Json::to_msgpack(value, bytes);
  return bytes;
}

std::vector<std::string> msgpack_seeds() {
  const auto object = [](const char* module, const char* name, const Json& fields) {
    return Json::binary(Json::to_msgpack(Json::array({module, name, fields})), 5);
  };
  const Json message = object("langchain_core.messages.ai", "AIMessage", {{"content", std::string(70, 'x')}});
  MsgpackWriter call;
  call.write(
      PutCheckpoint{.claim = Claim{1, 2},
                    .at = {.id = {"1"}},
                    .values = {{"a", {Blob("\x01", "msgpack")}}, {"b", {.pieces = {{{.count = 3}}}}}}});
  return {call.take(), packed(Json::array_t(12, message)),
          packed({{"id", object("uuid", "UUID", std::string(32, 'a'))},
                  {"big", object("builtins", "int", "123456789012345678901234567890")},
                  {"rest", {-1, 2.5, nullptr, true, 70000}}})};
}

bool json(std::string_view input) {
  const auto parsed = parse_json(input);
  if (!parsed) return false;
  const std::string text = to_text(*parsed);
  require(is_utf8(text), "JSON is written in UTF-8");
  require(from_text(text) == *parsed, "JSON reads back as it was written");
  require(Value::of(*parsed).to_json() == *parsed, "a value in pieces is the same value");
  return true;
}

bool moment(std::string_view input) {
  const auto strict = parse_time(input);
  const auto loose = loose_time(parse_json(input).value_or(Json(input)));
  for (const auto& time : {strict, loose}) {
    if (!time) continue;
    require(parse_time(iso_time(*time)) == time.value(), "a time reads back as it was written");
    weekday_of(day_of(*time));
  }
  day_meant(input, "2024-02-29");
  return strict || loose;
}

bool filter(std::string_view input) {
  const auto [first, rest] = two_parts(input);
  const Json condition = json_or_null(first);
  const auto plain = Filter::parse(condition);
  if (!plain || condition.is_null()) return false;
  const Json document = json_or_null(rest);
  const bool matches = plain->matches(document);
  const auto opposite = Filter::parse(Json{{"$not", condition}});
  require(!opposite || opposite->matches(document) != matches, "$not gives the opposite");
  return true;
}

}  // namespace

Targets value_targets() {
  return {
      {"record", record, record_seeds()},
      {"msgpack", msgpack, msgpack_seeds()},
      {"json",
       json,
       {R"({"a":[1,-2.5e-3,true,null,"é\n\ud83d\ude00\ud83d"],"big":123456789012345678901234567890})"s}},
      {"time",
       moment,
       {"2027-01-02T12:00:00.5+01:00"s, "2021-03-10"s, "2021-03-10 09:30"s, "1700000000.5"s},
       {"9999-12-31T23:59:59-01:00"s, "0000-01-01T00:00:00+01:00"s}},
      {"filter",
       filter,
       {R"({"a.-1.b":{"$gte":3,"$lt":{"$path":"n"}},"$or":[{"s":{"$icontains":"X"}},{"a":{"$size":1}}]})"
        "\n"
        R"({"a":[{"b":4}],"n":9,"s":"xy"})"s,
        R"({"$and":[{"a":{"$in":[1,2],"$nin":[3],"$exists":true}}],"s":{"$not":{"$contains":"q","$ne":1}}})"
        "\n"
        R"({"a":1,"s":["q"]})"s}}};
}

}  // namespace respool::fuzz
