// The routes of Python's RespoolSaver. A body is the MessagePack array [thread id, call], and a reply is the
// call's own, both as graph/saver/calls.h describes them. Errors are JSON, as everywhere.

#include <fmt/format.h>

#include "events/msgpack.h"
#include "gateway/routes.h"

namespace respool {
namespace {

template <class Call>
struct Addressed {
  ThreadId thread;
  Call call;
  BOOST_DESCRIBE_CLASS(Addressed, (), (thread, call), (), ())
};

template <class Body>
Result<Body> read_msgpack(const Exchange& exchange) try {
  Body body{};
  MsgpackReader(exchange.request.body).read(body);
  return body;
} catch (const DecodeError& error) {
  return fail(Code::invalid_argument, fmt::format("the body is not this call in MessagePack: {}; are the "
                                                  "package and the server of one version?",
                                                  error.what()));
}

template <class T>
Callback<T> msgpack_reply(const Exchange& exchange) {
  return [responder = exchange.responder](const Result<T>& reply) {
    if (!reply) return responder->respond(response_for(reply.error()));
    MsgpackWriter out;
    out.write(*reply);
    responder->respond({.body = out.take(), .headers = {{"content-type", "application/msgpack"}}});
  };
}

template <class Call>
Result<> saver_call(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<Call>>(exchange));
  const ThreadAddress address = exchange.caller.thread(std::move(body.thread.text));
  if constexpr (std::is_void_v<typename Call::Reply>) {
    exchange.engine.send(address, std::move(body.call), exchange.empty_reply());
  } else {
    exchange.engine.send(address, std::move(body.call), msgpack_reply<typename Call::Reply>(exchange));
  }
  return {};
}

/// The call is nil.
Result<> saver_prune(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<bool>>(exchange));
  exchange.engine.send(exchange.caller.thread(std::move(body.thread.text)), PruneThread(),
                       exchange.empty_reply());
  return {};
}

/// The call is nil. The thread need not exist.
Result<> saver_delete(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<bool>>(exchange));
  exchange.engine.send(exchange.caller.thread(std::move(body.thread.text)), DeleteThread(),
                       [reply = exchange.empty_reply()](const Result<>& deleted) {
                         reply(deleted || deleted.error().code == Code::not_found ? Result<>() : deleted);
                       });
  return {};
}

Result<> saver_copy(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<ThreadId>>(exchange));
  exchange.engine.copy_thread(exchange.caller.thread(std::move(body.thread.text)), std::move(body.call),
                              exchange.empty_reply());
  return {};
}

/// Takes no thread, and run ids or nil.
Result<> saver_threads(Exchange& exchange) {
  RESPOOL_TRY(body, read_msgpack<Addressed<std::optional<std::vector<RunId>>>>(exchange));
  exchange.engine.list_threads(exchange.caller.space, std::move(body.call),
                               msgpack_reply<std::vector<ThreadId>>(exchange));
  return {};
}

}  // namespace

Routes saver_routes() {
  return {
      // Python calls the classes that saved bytes name, so an end user's token must not save any.
      {"POST", "/respool/saver/put", saver_call<PutCheckpoint>, Needs::writer_key, false},
      {"POST", "/respool/saver/put_writes", saver_call<PutWrites>, Needs::writer_key, false},
      {"POST", "/respool/saver/read", saver_call<ReadCheckpoints>, Needs::reader, false},
      {"POST", "/respool/saver/list", saver_call<ListCheckpoints>, Needs::reader, false},
      {"POST", "/respool/saver/delta_history", saver_call<ReadDeltaHistory>, Needs::reader, false},
      {"POST", "/respool/saver/delete_runs", saver_call<DeleteRuns>, Needs::writer, false},
      {"POST", "/respool/saver/prune", saver_prune, Needs::writer, false},
      {"POST", "/respool/saver/delete", saver_delete, Needs::writer, false},
      {"POST", "/respool/saver/copy", saver_copy, Needs::writer, false},
      {"POST", "/respool/saver/threads", saver_threads, Needs::reader, false},
  };
}

}  // namespace respool
