#pragma once

#include "graph/saver/calls.h"

// What a Python worker says while it holds a thread, and the events that each becomes. The described structs
// are the wire format of respool/hosting/reporting.py. Values travel as their difference from a checkpoint.
namespace respool {

struct ReportMoment {
  std::string topic;
  Venue venue;
  MessageId message;
  Blob content;
  KnownBase base;
  std::optional<SentValues> values;
  std::string key;
};
BOOST_DESCRIBE_STRUCT(ReportMoment, (), (topic, venue, message, content, base, values, key))

struct ReportToken {
  MessageId message;
  Blob chunk;
  std::optional<Venue> venue;  // with a message's first
};
BOOST_DESCRIBE_STRUCT(ReportToken, (), (message, chunk, venue))

struct ReportedQuestion {
  TaskId task;
  std::string ns;
  std::string node;
  std::string id;
  Blob value;
};
BOOST_DESCRIBE_STRUCT(ReportedQuestion, (), (task, ns, node, id, value))

/// Of the latest checkpoint.
struct ReportStanding {
  std::optional<std::vector<std::string>> output;
  KnownBase base;
  std::optional<SentValues> values;  // none for those that were last streamed
  std::vector<Task> next;
  std::vector<ReportedQuestion> questions;
};
BOOST_DESCRIBE_STRUCT(ReportStanding, (), (output, base, values, next, questions))

/// With its metadata as JSON, less any secrets, which LangChain copies there from the config.
Venue logged_venue(Venue venue);

Result<MomentReported> event_of(const Thread& thread, const RunId& run, const ReportMoment& report);
Result<ThreadEvents> decide(const Thread& thread, const ReportStanding& report, const Setting& setting);

/// A worker's saves. It alone writes while it holds the thread, so no race need be looked for; and the run
/// says what the thread's status is.
Result<ThreadEvents> decide_as_holder(const Thread& thread, PutCheckpoint command, const Setting& setting);
Result<ThreadEvents> decide_as_holder(const Thread& thread, PutWrites command, const Setting& setting);

}  // namespace respool
