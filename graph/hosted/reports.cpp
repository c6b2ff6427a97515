#include "graph/hosted/reports.h"

#include <boost/describe/enum_from_string.hpp>

#include "graph/saver/sent_values.h"

namespace respool {
namespace {

/// A worker sends all but lists whole each time. Without this, a slow reader would hold a copy for each step.
Value shared_with_last(const Thread& thread, const std::string& channel, Value value) {
  const auto last = thread.reported_values.find(channel);
  if (last != thread.reported_values.end() && last->second.blob == value.blob) value.blob = last->second.blob;
  return value;
}

Result<Channels> channels_in(const Thread& thread, const KnownBase& known, const SentValues& sent) {
  const Checkpoint* base = find_base(thread, known);
  Channels values;
  for (const auto& [channel, one] : sent) {
    RESPOOL_TRY(value, received(thread, base, channel, one));
    values.emplace_hint(values.end(), channel, shared_with_last(thread, channel, std::move(value)));
  }
  return values;
}

ThreadEvents without_descriptions(ThreadEvents events) {
  std::erase_if(events, [](const ThreadEvent& event) {
    return std::holds_alternative<ThreadDescribed>(event) || std::holds_alternative<StatusChanged>(event) ||
           std::holds_alternative<RunSeen>(event);
  });
  return events;
}

}  // namespace

Venue logged_venue(Venue venue) {
  if (!venue.message_metadata) return venue;
  Json metadata = json_of(venue.message_metadata);
  take_secrets(metadata);
  venue.message_metadata = blob_of(metadata);
  return venue;
}

Result<MomentReported> event_of(const Thread& thread, const RunId& run, const ReportMoment& report) {
  MomentReported event{run, {}, logged_venue(report.venue), report.message, report.content, {}, report.key};
  if (!boost::describe::enum_from_string(report.topic.c_str(), event.topic))
    return fail(Code::internal, "a worker reported a topic that this server does not know");
  if (!report.values) return event;
  RESPOOL_TRY(values, channels_in(thread, report.base, *report.values));
  event.values = std::move(values);
  return event;
}

Result<ThreadEvents> decide(const Thread& thread, const ReportStanding& report, const Setting& /*setting*/) {
  const Checkpoint* latest = thread.latest();
  if (!latest) return ThreadEvents();
  RESPOOL_TRY(values,
              report.values ? channels_in(thread, report.base, *report.values) : thread.reported_values);
  Standing standing{std::move(values), report.next, {}, report.output};
  for (const auto& [task, ns, node, id, value] : report.questions)
    standing.questions.push_back({task, ns, node, {id, blob_of(json_of(value))}});
  return ThreadEvents{StandingReported{latest->header.at.id, std::move(standing)}};
}

Result<ThreadEvents> decide_as_holder(const Thread& thread, PutCheckpoint command, const Setting& setting) {
  command.incarnation.reset();
  command.claim.reset();
  // What remains of that check is that a slow clock cannot hide the checkpoint behind its parent.
  const Checkpoint* latest = thread.latest(command.at.ns);
  command.follows_latest = latest && latest->header.at.id == command.parent;
  return decide(thread, command, setting).map(without_descriptions);
}

Result<ThreadEvents> decide_as_holder(const Thread& thread, PutWrites command, const Setting& setting) {
  command.incarnation.reset();
  command.claim.reset();
  return decide(thread, command, setting).map(without_descriptions);
}

}  // namespace respool
