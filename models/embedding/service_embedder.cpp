#include "models/embedding/service_embedder.h"

#include <deque>
#include <future>
#include <list>

#include <fmt/format.h>

#include "events/floats.h"
#include "models/embedding/pending_text.h"
#include "models/failure_text.h"
#include "models/retry.h"

namespace respool {
namespace {

constexpr std::size_t kMaxBatchBytes = 256'000;  // OpenAI takes 300,000 tokens in a request
constexpr std::size_t kAlwaysFitsBytes = 128;    // a refusal of so short a text has another cause

struct QueuedText {
  PendingText pending;
  std::size_t batch_size;  // of the largest batch that it may join
};
using ServiceBatch = std::vector<QueuedText>;

struct ServiceLane {
  std::size_t concurrency;
  std::deque<QueuedText> waiting;
  std::list<ServiceBatch> in_flight;
};

ServiceBatch take_service_batch(std::deque<QueuedText>& waiting) {
  ServiceBatch batch;
  std::size_t room = SIZE_MAX;
  std::size_t bytes = 0;
  for (; !waiting.empty(); waiting.pop_front()) {
    QueuedText& next = waiting.front();
    if (!next.pending.is_wanted()) continue;
    room = std::min(room, next.batch_size);
    bytes += next.pending.text().size();
    if (!batch.empty() && (batch.size() >= room || bytes > kMaxBatchBytes)) break;
    batch.push_back(std::move(next));
  }
  return batch;
}

/// A service that does not know base64 answers with numbers.
Result<Vector> read_embedding(const Json& given) {
  Vector vector = floats_in(given);
  if (vector.empty() && !given.empty())
    return fail(Code::model_failed, "an embedding is not a list of numbers");
  return to_unit_length(std::move(vector));
}

Result<std::vector<Vector>> read_embeddings(std::string_view body, std::size_t count) {
  RESPOOL_TRY(reply, parse_json(body));
  const Json& data = member(reply, "data");
  if (!data.is_array()) return fail(Code::model_failed, "the reply has no embeddings: " + error_text(reply));
  if (data.size() != count) {
    return fail(Code::model_failed, fmt::format("got {} embeddings for {} texts", data.size(), count));
  }
  std::vector<Vector> vectors(count);
  for (std::size_t position = 0; position < count; ++position) {
    const Json& given = member(data[position], "index");
    const std::size_t index = given.is_number_integer() ? given.get<std::size_t>() : position;
    if (index >= count || !vectors[index].empty()) {
      return fail(Code::model_failed, "an embedding's index is repeated or out of range");
    }
    RESPOOL_TRY(vector, read_embedding(member(data[position], "embedding")));
    vectors[index] = std::move(vector);
  }
  return vectors;
}

/// Services word "too many" and "too long" in many ways, and llama.cpp gives the second status 500.
bool may_be_too_large(const ServiceReply& reply) {
  if (reply.status == 500) return reply.body.find("too large") != std::string::npos;
  return reply.status == 400 || reply.status == 413 || reply.status == 422;
}

/// The texts that wait for the service or its answer. Used only on the transport's thread.
class ServiceQueue : public std::enable_shared_from_this<ServiceQueue> {
 public:
  ServiceQueue(EmbedderSettings settings, Transport& transport)
      : settings_(std::move(settings)), transport_(transport) {}

  void add(std::vector<PendingText> texts, Embedder::Urgency urgency) {
    ServiceLane& lane = urgency == Embedder::Urgency::query ? queries_ : backlog_;
    for (PendingText& text : texts) {
      text.cut(settings_.max_text_bytes);
      lane.waiting.push_back({std::move(text), settings_.batch_size});
    }
    send_waiting(lane);
  }

  void close() {
    stop_.request_stop();
    const Error closed{Code::cancelled, "the embedder was closed"};
    for (const ServiceLane* lane : {&queries_, &backlog_}) {
      for (const ServiceBatch& batch : lane->in_flight) {
        for (const QueuedText& text : batch) text.pending.fail(closed);
      }
      for (const QueuedText& text : lane->waiting) text.pending.fail(closed);
    }
  }

 private:
  void send_waiting(ServiceLane& lane) {
    while (lane.in_flight.size() < lane.concurrency) {
      ServiceBatch batch = take_service_batch(lane.waiting);
      if (batch.empty()) return;
      const auto sent = lane.in_flight.insert(lane.in_flight.end(), std::move(batch));
      transport_.send(request_for(*sent), stop_.get_token(),
                      [self = shared_from_this(), &lane, sent](const Result<ServiceReply>& reply) {
                        self->on_reply(lane, *sent, reply);
                        lane.in_flight.erase(sent);
                        self->send_waiting(lane);
                      });
    }
  }

  ServiceRequest request_for(const ServiceBatch& batch) const {
    Json body{{"model", settings_.model}, {"encoding_format", "base64"}};  // as OpenAI's own clients ask
    for (const QueuedText& text : batch) {
      body["input"].push_back(text.pending.text().empty() ? " " : text.pending.text());  // OpenAI refuses ""
    }
    if (settings_.dimensions) body["dimensions"] = *settings_.dimensions;
    return {.url = endpoint_url(settings_.base_url, "/embeddings"),
            .headers = service_headers(settings_.api_key, settings_.headers),
            .body = to_text(body),
            .deadline = std::chrono::steady_clock::now() + settings_.timeout,
            .max_attempts = settings_.max_attempts,
            .first_backoff = settings_.first_backoff};
  }

  void on_reply(ServiceLane& lane, ServiceBatch& batch, const Result<ServiceReply>& reply) {
    log_failure("embedder", settings_.base_url, reply);
    if (!reply) return fail_batch(batch, model_code(reply.error().code), reply.error().message);
    if (!reply->ok()) {
      if (may_be_too_large(*reply) && requeue_smaller(lane, batch)) return;
      const Code code = is_transient(reply->status) ? Code::model_failed : Code::model_refused;
      return fail_batch(batch, code, error_text(*reply));
    }
    auto vectors = read_embeddings(reply->body, batch.size());
    const Result<> valid = vectors ? check_dimensions(*vectors) : fail(vectors.error());
    if (!valid) return fail_batch(batch, Code::model_failed, valid.error().message);
    for (std::size_t i = 0; i < batch.size(); ++i) batch[i].pending.succeed(std::move((*vectors)[i]));
  }

  /// Halves the batch, or its text if it has only one. This also keeps a text that the service will never
  /// take from failing the other calls in its batch.
  static bool requeue_smaller(ServiceLane& lane, ServiceBatch& batch) {
    if (batch.size() == 1) {
      PendingText& only = batch.front().pending;
      if (only.text().size() <= kAlwaysFitsBytes) return false;
      only.cut(only.text().size() / 2);
    }
    for (QueuedText& text : batch) text.batch_size = (batch.size() + 1) / 2;
    std::move(batch.rbegin(), batch.rend(), std::front_inserter(lane.waiting));
    return true;
  }

  Result<> check_dimensions(const std::vector<Vector>& vectors) {
    const std::size_t expected = dimensions_.value_or(vectors.front().size());
    for (const Vector& vector : vectors) {
      if (vector.size() == expected) continue;
      return fail(Code::model_failed, fmt::format("got {} dimensions, expected {}", vector.size(), expected));
    }
    dimensions_ = expected;
    return {};
  }

  void fail_batch(const ServiceBatch& batch, Code code, const std::string& reason) const {
    const auto secrets = secrets_of(settings_.base_url, settings_.api_key, settings_.headers);
    const Error error{code,
                      fmt::format("embedder \"{}\": {}", settings_.model, safe_to_show(reason, secrets))};
    for (const QueuedText& text : batch) text.pending.fail(error);
  }

  const EmbedderSettings settings_;
  Transport& transport_;
  std::stop_source stop_;
  std::optional<std::size_t> dimensions_ = settings_.dimensions;
  ServiceLane queries_{.concurrency = SIZE_MAX};
  ServiceLane backlog_{.concurrency = settings_.concurrency};
};

class ServiceEmbedder final : public Embedder {
 public:
  ServiceEmbedder(const EmbedderSettings& settings, Transport& transport)
      : name_(settings.dimensions ? fmt::format("{}@{}", settings.model, *settings.dimensions)
                                  : settings.model),
        english_only_(settings.english_only),
        transport_(transport),
        queue_(std::make_shared<ServiceQueue>(settings, transport)) {}

  /// Waits, so that no caller hears of its texts after the embedder has gone.
  ~ServiceEmbedder() override {
    const auto closed = std::make_shared<std::promise<void>>();
    transport_.post([queue = queue_, closed] {
      queue->close();
      closed->set_value();
    });
    closed->get_future().wait();
  }

  const std::string& name() const override { return name_; }
  bool english_only() const override { return english_only_; }

  void embed(std::vector<std::string> texts, Urgency urgency, Callback<std::vector<Vector>> done) override {
    auto pending = PendingText::split(std::move(texts), std::move(done));
    transport_.post([queue = queue_, pending = std::move(pending), urgency]() mutable {
      queue->add(std::move(pending), urgency);
    });
  }

 private:
  const std::string name_;
  const bool english_only_;
  Transport& transport_;
  std::shared_ptr<ServiceQueue> queue_;
};

}  // namespace

Result<std::unique_ptr<Embedder>> open_service_embedder(const EmbedderSettings& settings,
                                                        Transport& transport) {
  RESPOOL_CHECK(origin_of(settings.base_url));
  if (settings.model.empty()) return fail(Code::invalid_argument, "the embedder needs its model's name");
  if (settings.concurrency == 0) return fail(Code::invalid_argument, "the embedder's concurrency is 0");
  return std::make_unique<ServiceEmbedder>(settings, transport);
}

}  // namespace respool
