#include "gateway/metered_responder.h"

namespace respool {
namespace {

class MeteredResponder final : public http::Responder {
 public:
  MeteredResponder(http::ResponderPtr inner, Metrics& metrics, std::string_view method,
                   std::string_view route)
      : inner_(std::move(inner)), metrics_(metrics), method_(method), route_(route) {}

  void respond(http::Response response) override {
    metrics_.request_ended(method_, route_, response.status, began_);
    inner_->respond(std::move(response));
  }

  void end_events() override {
    metrics_.request_ended(method_, route_, 200, began_);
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
  void on_disconnect(std::function<void()> gone) override { inner_->on_disconnect(std::move(gone)); }

 private:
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
