#include "models/attempt.h"

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "models/retry.h"

namespace respool {
namespace {

using Clock = EventLoop::Clock;

constexpr long kConnectTimeoutSeconds = 30;

// How long a reply that has marked its own end gets to finish, so that its connection can be used again.
constexpr std::chrono::milliseconds kLinger{250};

std::string environment_text(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets them
  return value != nullptr ? value : "";
}

/// libcurl would send even a call to this machine through `http_proxy`, in the clear and with its key.
std::string hosts_without_proxy() {
  std::string listed = environment_text("no_proxy");
  if (listed.empty()) listed = environment_text("NO_PROXY");
  return listed == "*" ? listed : "localhost,127.0.0.0/8,0.0.0.0,::1," + listed;
}

/// libcurl reads no variable for this, and knows only the place of the system that it was built on.
std::string certificate_bundle() {
  if (std::string named = environment_text("SSL_CERT_FILE"); !named.empty()) return named;
  for (const char* usual : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(usual, R_OK) == 0) return usual;
  }
  return "";
}

int close_on_exec(void* /*own*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

}  // namespace

RequestAttempt::RequestAttempt(EventLoop& loop, TransferPool& pool, const ServiceRequest& request,
                               Callback<ServiceReply> done)
    : request_(request), done_(std::move(done)), timer_(loop), transfer_(pool) {
  if (request.reader) request.reader->restart();
  set_policy();
  set_request();
  transfer_.start([this](CURLcode code) { end(explain(code)); });
  watch_clock();
}

std::optional<std::chrono::milliseconds> RequestAttempt::requested_wait() const {
  return respool::requested_wait(header("retry-after-ms"), header("retry-after"),
                                 std::chrono::system_clock::now());
}

void RequestAttempt::set_policy() {
  CURL* const handle = transfer_.handle();
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "respool/" RESPOOL_VERSION);
  // Asks for plain bytes, and has libcurl unpack a reply that comes compressed all the same.
  curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "identity");
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // Otherwise abandoning a transfer blocks the loop until its name lookup returns.
  curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
  // With a certificate folder set beside the bundle, libcurl parses the bundle again for each connection.
  curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  static const std::string bundle = certificate_bundle();
  if (!bundle.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, bundle.c_str());
    curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, bundle.c_str());
  }
  static const std::string direct_hosts = hosts_without_proxy();
  curl_easy_setopt(handle, CURLOPT_NOPROXY, direct_hosts.c_str());
  if (!request_.repeatable) {
    // When a reused connection closes without a reply, libcurl sends the request again unasked.
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
  }
}

void RequestAttempt::set_request() {
  CURL* const handle = transfer_.handle();
  curl_easy_setopt(handle, CURLOPT_URL, request_.url.c_str());
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  if (request_.method != "GET") {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request_.body.data());
  }
  // To libcurl, "name:" removes a header and "name;" sends an empty one.
  add_header("Expect:");
  for (const auto& [name, value] : request_.headers) {
    add_header(value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  }
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, this);
}

void RequestAttempt::add_header(const std::string& line) {
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
}

std::size_t RequestAttempt::on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
  auto& attempt = *static_cast<RequestAttempt*>(self);
  long status = 0;
  curl_easy_getinfo(attempt.transfer_.handle(), CURLINFO_RESPONSE_CODE, &status);
  attempt.reply_.status = static_cast<int>(status);
  if (status >= 200 && (bytes[0] == '\r' || bytes[0] == '\n')) attempt.has_whole_head_ = true;
  attempt.last_heard_ = Clock::now();
  return size;
}

std::size_t RequestAttempt::on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
  auto& attempt = *static_cast<RequestAttempt*>(self);
  attempt.received_bytes_ += size;
  if (attempt.has_everything()) return attempt.is_too_large() ? CURL_WRITEFUNC_ERROR : size;
  attempt.last_heard_ = Clock::now();
  attempt.reading_ = attempt.read({bytes, size});
  if (attempt.has_everything()) attempt.watch_clock();
  return attempt.reading_ ? size : CURL_WRITEFUNC_ERROR;
}

Result<> RequestAttempt::read(std::string_view bytes) {
  if (is_too_large()) {
    return fail(Code::too_large, fmt::format("the reply is over {} bytes", request_.max_reply_bytes));
  }
  if (request_.reader && reply_.ok()) return request_.reader->read(bytes);
  reply_.body += bytes;
  return {};
}

// Bytes only move `last_heard_`. The timer looks at it when it fires, so a chunk costs no rescheduling.
void RequestAttempt::watch_clock() {
  const auto patience = has_everything() ? kLinger : request_.idle_timeout;
  timer_.set(std::min(request_.deadline, last_heard_ + patience), [this, patience] {
    const auto now = Clock::now();
    if (now >= request_.deadline)
      return end(fail(Code::timed_out, "no complete reply came before the deadline"));
    if (now < last_heard_ + patience) return watch_clock();
    end(fail(Code::timed_out, fmt::format("nothing came for {} ms", patience.count())));
  });
}

// libcurl's detailed messages can quote the URL, and with it a secret, so only the fixed ones are used.
Result<> RequestAttempt::explain(CURLcode code) const {
  // libcurl takes a connection that closes among the headers for a whole reply with an empty body.
  if (code == CURLE_OK && !has_whole_head_)
    return fail(Code::unavailable, "the reply broke off in its headers");
  if (!reading_ || code == CURLE_OK) return reading_;
  if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL) {
    return fail(Code::invalid_argument, "the URL is not that of an http or https service");
  }
  long os_error = 0;
  curl_easy_getinfo(transfer_.handle(), CURLINFO_OS_ERRNO, &os_error);
  std::string message = curl_easy_strerror(code);
  if (os_error != 0)
    message += fmt::format(" ({})", std::generic_category().message(static_cast<int>(os_error)));
  return fail(code == CURLE_OPERATION_TIMEDOUT ? Code::timed_out : Code::unavailable, std::move(message));
}

void RequestAttempt::end(Result<> outcome) {
  if (request_.reader && reply_.ok() && (outcome || has_everything())) outcome = request_.reader->finish();
  const auto done = std::move(done_);
  done(outcome.map([this] { return std::move(reply_); }));
}

std::string RequestAttempt::header(const char* name) const {
  curl_header* found = nullptr;
  if (curl_easy_header(transfer_.handle(), name, 0, CURLH_HEADER, -1, &found) != CURLHE_OK) return {};
  return found->value;
}

bool RequestAttempt::has_everything() const { return request_.reader && request_.reader->has_everything(); }

bool RequestAttempt::is_too_large() const { return received_bytes_ > request_.max_reply_bytes; }

}  // namespace respool
