#include "gateway/metered_responder.h"

#include <spdlog/spdlog.h>

namespace respool {
namespace {

class MeteredResponder final : public http::Responder {
 public:
  MeteredResponder(http::ResponderPtr inner, Metrics& metrics, std::string_view method,
                   std::string_view route)
      : inner_(std::move(inner)), metrics_(metrics), method_(method), route_(route) {}

  void respond(http::Response response) override {
    note_end(response.status);
    inner_->respond(std::move(response));
  }

  void end_events() override {
    note_end(200);
    inner_->end_events();
  }

  void begin_events(http::Fields headers) override { inner_->begin_events(std::move(headers)); }
  void begin_socket(std::function<void(std::string_view)> on_message) override {
    inner_->begin_socket(std::move(on_message));
  }
  void send_event(std::string_view name, std::string_view data, std::string_view id) override {
    inner_->send_event(name, data, id);
  }
  bool has_room(const std::function<void()>& then) override { return inner_->has_room(then); }
  void pause_events(std::chrono::milliseconds pause) override { inner_->pause_events(pause); }
  void on_disconnect(std::function<void()> gone) override { inner_->on_disconnect(std::move(gone)); }

 private:
  /// The log gets the route's pattern: the path itself holds ids, which can be anything.
  void note_end(int status) {
    metrics_.request_ended(method_, route_, status, began_);
    const auto level = status == 500 ? spdlog::level::warn : spdlog::level::debug;
    if (!spdlog::should_log(level)) return;
    const std::chrono::duration<double, std::milli> took = Metrics::now() - began_;
    spdlog::log(level, to_text({{"message", "a request ended"},
                                {"method", method_},
                                {"route", route_},
                                {"status", status},
                                {"ms", took.count()}}));
  }

  const http::ResponderPtr inner_;
  Metrics& metrics_;
  const std::string_view method_;
  const std::string_view route_;
  const Metrics::Moment began_ = Metrics::now();
};

}  // namespace

http::ResponderPtr metered(http::ResponderPtr responder, Metrics& metrics, std::string_view method,
                           std::string_view route) {
  return std::make_shared<MeteredResponder>(std::move(responder), metrics, method, route);
}

}  // namespace respool
