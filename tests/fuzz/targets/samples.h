#pragma once

#include "events/recording.h"

namespace respool::fuzz {

/// A thread with one run: an input, a model call, a question, a failure and an answer.
inline Recording sample_recording() {
  const RunId run{"0198c0de-0000-7000-8000-000000000001"};
  const CheckpointRef first{.id = {"0198c0de-0000-7000-8000-000000000002"}};
  const CheckpointRef second{.id = {"0198c0de-0000-7000-8000-000000000003"}};
  const TaskRef task{first, {"task-1"}};
  const Value question = Value::of(from_text(R"([{"id":"1","type":"human","content":"Is it raining?"}])"));
  const Value answer = Value::of(from_text(R"([{"id":"2","type":"ai","content":"Not in Lisbon."}])"));
  const Value many = Value::of(from_text("[1,2,3,4,5,6,7,8,9]"));
  const ThreadEvents events{
      ThreadDescribed{.metadata = R"({"topic":"weather"})", .graph = "chatbot"},
      RunQueued{{.id = run, .graph = "chatbot", .input = Writes{{"messages", question}}}},
      RunStarted{run},
      CheckpointSaved{{.at = first, .run = run, .next = {{task.id, "model"}}},
                      {{.channel = "messages", .value = question}, {.channel = "many", .value = many}}},
      TaskFailed{task, {.error = {Code::model_failed, "no answer"}, .run = run}},
      TaskPaused{task, {"ask", Blob(R"("Where?")")}},
      EffectRecorded{task, {EffectKind::model}, {.messages = question.list, .result = answer.list.at(0)}},
      TaskFinished{task, {{"messages", answer}, {"many", many}}},
      CheckpointSaved{{.at = second, .parent = first.id, .step = 1, .run = run},
                      {{.channel = "messages", .edit = Edit::splice, .value = answer, .at = 1}}},
      RunEnded{run},
      StatusChanged{}};
  Recording recording{.thread = {"sample"}};
  Time time{std::chrono::seconds(1'800'000'000)};
  for (const ThreadEvent& event : events) recording.events.push_back({time += Duration(1500), event});
  return recording;
}

}  // namespace respool::fuzz
