#include "gateway/worker_requests.h"

#include <utility>

#include <fmt/format.h>

#include "gateway/routes.h"

namespace respool {
namespace {

/// A reply is one message, so a stream arrives whole when it ends.
class WorkerResponder final : public http::Responder {
 public:
  explicit WorkerResponder(std::function<void(WorkerReply)> reply) : reply_(std::move(reply)) {}

  void respond(http::Response response) override { reply_({response.status, std::move(response.body)}); }
  void begin_events(http::Fields /*headers*/) override { is_streaming_ = true; }
  void begin_socket(std::function<void(std::string_view)> /*on_message*/) override {}
  void send_event(std::string_view name, std::string_view data, std::string_view id) override {
    events_ += fmt::format("event: {}\ndata: {}\nid: {}\n\n", name, data, id);
  }
  bool has_room(const std::function<void()>& /*then*/) override { return true; }
  void pause_events(std::chrono::milliseconds /*pause*/) override {}
  void end_events() override {
    reply_({.body = std::move(events_)});
    const auto follower = std::exchange(keeps_follower_, nullptr);
  }
  void on_disconnect(std::function<void()> gone) override {
    if (is_streaming_) keeps_follower_ = std::move(gone);
  }

 private:
  std::function<void(WorkerReply)> reply_;
  std::string events_;
  bool is_streaming_ = false;
  std::function<void()> keeps_follower_;  // a stream is owned by its connection, through this
};

}  // namespace

void serve_workers(Engine& engine, Access& access) {
  engine.python()->serve([&engine, &access](WorkerNote note) {
    note.head.resize(3);
    const std::string& space = note.head[0];
    const auto responder = std::make_shared<WorkerResponder>(std::move(note.reply));
    http::Request request{.method = note.head[1], .body = std::string(note.body.bytes())};
    if (const auto decoded = http::decode_target(note.head[2], request); !decoded)
      return responder->respond(response_for(decoded.error()));
    const Caller caller{
        .role = Role::service, .tenant = space.starts_with(kUserSpaceMark) ? "" : space, .space = space};
    dispatch(engine, access, std::move(request), responder, &caller);
  });
}

}  // namespace respool
