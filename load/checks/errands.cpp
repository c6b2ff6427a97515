#include "load/checks/errands.h"

namespace respool::load {
namespace {

constexpr std::size_t kErrandsAtOnce = 32;

Result<Json> body_of(const Result<http::Response>& response) {
  if (!response) return fail(response.error());
  if (response->status == 404) return Json();
  if (response->status >= 300) return fail(http::error_of(*response));
  return response->body.empty() ? Json() : parse_json(response->body);
}

}  // namespace

Errands::Errands(http::Client& client) : client_(client) {
  while (sessions_.size() < kErrandsAtOnce) idle_.push_back(sessions_.emplace_back(client.session()).get());
}

void Errands::add(http::Call call, Callback<Json> done) {
  waiting_.push_back({std::move(call), std::move(done)});
}

void Errands::run() {
  send_what_fits();
  client_.run();
}

void Errands::send_what_fits() {
  while (!waiting_.empty() && !idle_.empty()) {
    Errand errand = std::move(waiting_.front());
    waiting_.pop_front();
    if (is_server_gone_) {
      errand.done(fail(Code::cancelled, "the server is gone"));
      continue;
    }
    http::Session* session = idle_.back();
    idle_.pop_back();
    session->send(std::move(errand.call),
                  [this, session, done = std::move(errand.done)](const Result<http::Response>& response) {
                    if (!response) is_server_gone_ = true;
                    idle_.push_back(session);
                    done(body_of(response));
                    send_what_fits();
                  });
  }
}

}  // namespace respool::load
