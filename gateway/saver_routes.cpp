// The routes of Python's RespoolSaver. A body is the MessagePack array [thread id, call], and a reply is the
// call's own, both as graph/saver/calls.h describes them. Errors are JSON, as everywhere.

#include <map>
#include <memory>
#include <vector>

#include <fmt/format.h>

#include "events/msgpack.h"
#include "gateway/routes.h"

namespace respool {
namespace {

template <class Body>
Result<Body> read_msgpack(std::string_view bytes) try {
  Body body{};
  MsgpackReader(bytes).read(body);
  return body;
} catch (const DecodeError& error) {
  return fail(Code::invalid_argument, fmt::format("the body is not this call in MessagePack: {}; are the "
                                                  "package and the server of one version?",
                                                  error.what()));
}

template <class T>
std::string to_msgpack(const T& value) {
  MsgpackWriter out;
  out.write(value);
  return out.take();
}

Callback<std::string> msgpack_reply(const Exchange& exchange) {
  return exchange.bytes_reply("application/msgpack");
}

template <class T>
Callback<T> packed(Callback<std::string> done) {
  return [done = std::move(done)](const Result<T>& reply) {
    done(reply ? Result<std::string>(to_msgpack(*reply)) : fail(reply.error()));
  };
}

template <class Call>
Result<> send_saver_call(const Exchange& exchange, std::string_view bytes, Callback<std::string> done) {
  RESPOOL_TRY(body, read_msgpack<Addressed<Call>>(bytes));
  exchange.engine.send(exchange.caller.thread(std::move(body.thread.text)), std::move(body.call),
                       packed<typename Call::Reply>(std::move(done)));
  return {};
}

template <class Call>
Result<> saver_call(Exchange& exchange) {
  return send_saver_call<Call>(exchange, exchange.request.body, msgpack_reply(exchange));
}

/// Gathers the replies of a batch's calls. The last of its holders to let go sends them.
using BatchReplies = std::shared_ptr<std::vector<Blob>>;

/// The saves of one thread, and the place of each in its batch.
struct BatchedSaves {
  SaveTogether command;
  std::vector<std::size_t> places;
};
using SavesByThread = std::map<std::string, BatchedSaves>;

template <class Put>
void gather_save(std::string_view bytes, std::size_t place, SavesByThread& saves) {
  auto body = read_msgpack<Addressed<Put>>(bytes);
  if (!body) return;
  BatchedSaves& own = saves[body->thread.text];
  own.command.saves.emplace_back(std::move(body->call));
  own.places.push_back(place);
}

void send_saves(const Exchange& exchange, SavesByThread& saves, const BatchReplies& replies) {
  for (auto& [thread, own] : saves) {
    auto keep = [replies, places = std::move(own.places)](const Result<SaveTogether::Reply>& outcomes) {
      for (std::size_t i = 0; outcomes && i < places.size(); ++i) {
        if (const auto& outcome = (*outcomes)[i]) (*replies)[places[i]] = Blob(to_msgpack(*outcome), "reply");
      }
    };
    exchange.engine.send(exchange.caller.thread(thread), std::move(own.command), std::move(keep));
  }
}

void send_read(const Exchange& exchange, std::string_view bytes, std::size_t place,
               const BatchReplies& replies) {
  // A body that cannot be read keeps its nil.
  (void)send_saver_call<ReadCheckpoints>(exchange, bytes, [replies, place](const Result<std::string>& reply) {
    if (reply) (*replies)[place] = Blob(*reply, "reply");
  });
}

/// The body is a list of [name, body], and so is the reply, with nil for a call that failed. The client
/// sends that one again by itself, to learn why.
Result<> saver_batch(Exchange& exchange) {
  RESPOOL_TRY(calls, read_msgpack<std::vector<Blob>>(exchange.request.body));
  if (calls.size() > kMaxSaverBatch)
    return fail(Code::too_large, fmt::format("a batch is limited to {} calls", kMaxSaverBatch));
  const auto answer_all = [reply = msgpack_reply(exchange)](const std::vector<Blob>* gathered) {
    reply(to_msgpack(*std::unique_ptr<const std::vector<Blob>>(gathered)));
  };
  const BatchReplies replies(new std::vector<Blob>(calls.size()), answer_all);
  SavesByThread saves;
  for (std::size_t place = 0; place < calls.size(); ++place) {
    const Blob& call = calls[place];
    if (call.codec() == "read") send_read(exchange, call.bytes(), place, replies);
    if (call.codec() == "put") gather_save<PutCheckpoint>(call.bytes(), place, saves);
    if (call.codec() == "put_writes") gather_save<PutWrites>(call.bytes(), place, saves);
  }
  if (exchange.caller.check(Needs::writer_key)) send_saves(exchange, saves, replies);
  return {};
}

Result<> saver_delete_runs(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<DeleteRuns>>(exchange.request.body));
  exchange.engine.send(exchange.caller.thread(std::move(body.thread.text)), std::move(body.call),
                       exchange.empty_reply());
  return {};
}

/// The call is nil.
Result<> saver_prune(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<bool>>(exchange.request.body));
  exchange.engine.send(exchange.caller.thread(std::move(body.thread.text)), PruneThread(),
                       exchange.empty_reply());
  return {};
}

/// The call is nil. The thread need not exist.
Result<> saver_delete(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<bool>>(exchange.request.body));
  exchange.engine.send(exchange.caller.thread(std::move(body.thread.text)), DeleteThread(),
                       [reply = exchange.empty_reply()](const Result<>& deleted) {
                         reply(deleted || deleted.error().code == Code::not_found ? Result<>() : deleted);
                       });
  return {};
}

Result<> saver_copy(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<ThreadId>>(exchange.request.body));
  exchange.engine.copy_thread(exchange.caller.thread(std::move(body.thread.text)), std::move(body.call),
                              exchange.empty_reply());
  return {};
}

/// Takes no thread, and run ids or nil.
Result<> saver_threads(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<std::optional<std::vector<RunId>>>>(exchange.request.body));
  exchange.engine.list_threads(exchange.caller.space, std::move(body.call),
                               packed<std::vector<ThreadId>>(msgpack_reply(exchange)));
  return {};
}

}  // namespace

Routes saver_routes() {
  return {
      // Python calls the classes that saved bytes name, so an end user's token must not save any.
      {"POST", "/respool/saver/put", saver_call<PutCheckpoint>, Needs::writer_key, false},
      {"POST", "/respool/saver/put_writes", saver_call<PutWrites>, Needs::writer_key, false},
      {"POST", "/respool/saver/read", saver_call<ReadCheckpoints>, Needs::reader, false},
      {"POST", "/respool/saver/batch", saver_batch, Needs::reader, false},
      {"POST", "/respool/saver/list", saver_call<ListCheckpoints>, Needs::reader, false},
      {"POST", "/respool/saver/delta_history", saver_call<ReadDeltaHistory>, Needs::reader, false},
      {"POST", "/respool/saver/delete_runs", saver_delete_runs, Needs::writer, false},
      {"POST", "/respool/saver/prune", saver_prune, Needs::writer, false},
      {"POST", "/respool/saver/delete", saver_delete, Needs::writer, false},
      {"POST", "/respool/saver/copy", saver_copy, Needs::writer, false},
      {"POST", "/respool/saver/threads", saver_threads, Needs::reader, false},
  };
}

}  // namespace respool
