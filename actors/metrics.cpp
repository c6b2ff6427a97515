#include "actors/metrics.h"

#include <array>
#include <ctime>
#include <fstream>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

namespace respool {
namespace {

using Boundaries = prometheus::Histogram::BucketBoundaries;

const Boundaries kSecondsBuckets = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                    0.5,    1,     2.5,    5,     10,   30,    60,   300};
const Boundaries kRecordsBuckets = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096};

/// The series of one name. It remembers them, because the library builds one and checks its labels at
/// each look-up.
template <class Metric, std::size_t kLabels = 0>
class MetricFamily {
 public:
  MetricFamily(prometheus::Registry& registry, const char* name, const char* help,
               std::array<const char*, kLabels> labels = {}, Boundaries buckets = kSecondsBuckets)
      : family_(prometheus::detail::Builder<Metric>().Name(name).Help(help).Register(registry)),
        labels_(labels),
        buckets_(std::move(buckets)) {
    if constexpr (kLabels == 0) only_ = &make({});
  }

  Metric* operator->() const { return only_; }

  Metric& operator[](const std::array<std::string_view, kLabels>& values) {
    const std::scoped_lock lock(mutex_);
    key_.clear();
    for (const std::string_view value : values) key_.append(value).push_back('\0');
    Metric*& metric = known_[key_];
    if (metric == nullptr) metric = &make(values);
    return *metric;
  }

 private:
  Metric& make(const std::array<std::string_view, kLabels>& values) {
    prometheus::Labels labels;
    for (std::size_t index = 0; const char* label : labels_) labels[label] = values[index++];
    if constexpr (std::is_same_v<Metric, prometheus::Histogram>) {
      return family_.Add(labels, buckets_);
    } else {
      return family_.Add(labels);
    }
  }

  prometheus::Family<Metric>& family_;
  const std::array<const char*, kLabels> labels_;
  const Boundaries buckets_;
  Metric* only_ = nullptr;
  std::mutex mutex_;
  std::string key_;
  std::unordered_map<std::string, Metric*> known_;
};

double seconds_since(Metrics::Moment since) {
  return std::chrono::duration<double>(Metrics::now() - since).count();
}

std::string_view purpose_of(Priority priority) { return priority == Priority::chat ? "chat" : "extraction"; }

/// A figure that is read when it is asked for.
prometheus::MetricFamily reading(std::string name, const char* help, double value) {
  const auto type =
      name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
  prometheus::ClientMetric metric;
  metric.counter.value = metric.gauge.value = value;
  return {std::move(name), help, type, {metric}};
}

std::vector<prometheus::MetricFamily> readings(const Stats& stats) {
  double all_pages = 0;
  double resident_pages = 0;
  double file_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages >> file_pages;
  const auto page_bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
  return {
      reading("respool_live_actors", "Threads and namespaces in memory", stats.live_actors),
      reading("respool_actor_bytes", "Their state, as the memory budget counts it", stats.resident_bytes),
      reading("respool_projection_lag_records", "Records that searches have yet to take in",
              stats.projection_lag),
      reading("respool_vector_index_lag_items", "Vectors not yet in their graph", stats.vector_index_lag),
      reading("respool_heap_bytes", "Resident memory less mapped files",
              (resident_pages - file_pages) * page_bytes),
      reading("process_resident_memory_bytes", "Resident memory", resident_pages * page_bytes),
      reading("process_cpu_seconds_total", "User and system CPU time",
              static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
  };
}

}  // namespace

struct Metrics::Series {
  template <std::size_t kLabels = 0>
  using Counts = MetricFamily<prometheus::Counter, kLabels>;
  template <std::size_t kLabels = 0>
  using Levels = MetricFamily<prometheus::Gauge, kLabels>;
  template <std::size_t kLabels = 0>
  using Spread = MetricFamily<prometheus::Histogram, kLabels>;

  prometheus::Registry all;
  Spread<3> requests{all,
                     "respool_http_request_seconds",
                     "From a request's last byte to the end of its answer",
                     {"method", "route", "status"}};
  Levels<> in_flight{all, "respool_requests_in_flight", "Commands admitted and not yet finished"};
  Spread<> mailbox{all, "respool_mailbox_wait_seconds",
                   "From a command's sending until its actor takes it up"};
  Counts<2> runs{all, "respool_runs_total", "Runs that have ended", {"graph", "status"}};
  Counts<1> jobs{all, "respool_jobs_total", "Extraction jobs that have ended", {"status"}};

  Levels<2> waiting{all, "respool_queue_depth", "Work that waits for a place", {"queue", "purpose"}};
  Levels<2> running{all, "respool_queue_running", "Work that holds a place", {"queue", "purpose"}};
  Spread<2> queue_wait{all, "respool_queue_wait_seconds", "The wait for a place", {"queue", "purpose"}};

  Spread<> commits{all, "respool_commit_seconds", "One commit of the log, with its sync"};
  Spread<> batches{all, "respool_commit_batch_records", "Records in one commit", {}, kRecordsBuckets};
  Spread<> commit_wait{all, "respool_commit_wait_seconds",
                       "How long an actor held something back for a commit"};

  Spread<3> model_calls{all,
                        "respool_model_call_seconds",
                        "One call of a chat model, with its retries",
                        {"model", "purpose", "outcome"}};
  Spread<1> first_token{
      all, "respool_model_first_token_seconds", "Until a streamed call's first piece", {"model"}};
  Counts<3> tokens{
      all, "respool_model_tokens_total", "Tokens, as the model reports them", {"model", "purpose", "kind"}};
  Spread<> tool_calls{all, "respool_tool_call_seconds", "A node's call of a tool, with its wait for a place"};
  Spread<> memory_calls{all, "respool_memory_call_seconds", "A node's call to long-term memory"};
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}

Metrics::~Metrics() = default;

void Metrics::request_ended(std::string_view method, std::string_view route, int status, Moment since) {
  series_->requests[{method, route, std::to_string(status)}].Observe(seconds_since(since));
}

void Metrics::set_requests_in_flight(std::size_t count) { series_->in_flight->Set(count); }

void Metrics::letter_opened(Moment since) { series_->mailbox->Observe(seconds_since(since)); }

void Metrics::run_ended(std::string_view graph, std::string_view status) {
  series_->runs[{graph, status}].Increment();
}

void Metrics::job_ended(bool has_failed) { series_->jobs[{has_failed ? "failed" : "succeeded"}].Increment(); }

void Metrics::work_queued(const Work& work) {
  series_->waiting[{work.lane, purpose_of(work.priority)}].Increment();
}

void Metrics::work_started(const Work& work) {
  const std::array<std::string_view, 2> labels = {work.lane, purpose_of(work.priority)};
  series_->waiting[labels].Decrement();
  series_->running[labels].Increment();
  series_->queue_wait[labels].Observe(seconds_since(work.made_at));
}

void Metrics::work_ended(std::string_view lane, Priority priority) {
  series_->running[{lane, purpose_of(priority)}].Decrement();
}

void Metrics::committed(std::size_t records, Moment since) {
  series_->commits->Observe(seconds_since(since));
  series_->batches->Observe(records);
}

void Metrics::commit_awaited(Moment since) { series_->commit_wait->Observe(seconds_since(since)); }

void Metrics::model_began_answer(std::string_view model, Moment since) {
  series_->first_token[{model}].Observe(seconds_since(since));
}

void Metrics::model_call_ended(std::string_view model, Priority priority, const Result<Json>& answer,
                               Moment since) {
  const std::string_view purpose = purpose_of(priority);
  const std::string_view outcome = answer ? "ok" : name_of(answer.error().code);
  series_->model_calls[{model, purpose, outcome}].Observe(seconds_since(since));
  if (!answer) return;
  for (const auto& [kind, key] : {std::pair("input", "input_tokens"), std::pair("output", "output_tokens")}) {
    const Json& count = member(member(*answer, "usage_metadata"), key);
    if (count.is_number()) series_->tokens[{model, purpose, kind}].Increment(count.get<double>());
  }
}

void Metrics::tool_call_ended(Moment since) { series_->tool_calls->Observe(seconds_since(since)); }

void Metrics::memory_call_ended(Moment since) { series_->memory_calls->Observe(seconds_since(since)); }

std::string Metrics::exposition(const Stats& stats) {
  const prometheus::TextSerializer format;
  return format.Serialize(series_->all.Collect()) + format.Serialize(readings(stats));
}

}  // namespace respool
