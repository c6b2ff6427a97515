#include "graph/hosted/orders.h"

#include "graph/interrupts.h"
#include "graph/saver/native_form.h"
#include "graph/views.h"

namespace respool {
namespace {

/// Whether `base` is an edit of a step in which a question was open. Its task is new, and has yet to ask.
bool edits_a_question(const Thread& thread, const Checkpoint& base) {
  const Checkpoint* edited = &base;
  while (edited && edited->header.source == Source::update && edited->header.parent) {
    edited = thread.find("", edited->header.parent);
    if (edited && !client_questions(*edited).empty()) return has_next(base);
  }
  return false;
}

/// None if the answer has no question yet, and is to be passed on as it is.
Result<std::optional<Answers>> answers_at(const Thread& thread, const Checkpoint& base, bool is_fork,
                                          const Blob& resume) {
  const std::vector<Question> questions = as_questions(client_questions(base, is_fork));
  // With a stand-in for the question to come, an answer by id is still refused.
  if (questions.empty() && edits_a_question(thread, base))
    return pair_answers({Question()}, resume).map([](const Answers&) { return std::optional<Answers>(); });
  return pair_answers(questions, resume).map([](Answers answers) {
    return std::optional(std::move(answers));
  });
}

Json destination_json(const std::string& node, const Blob& arg) {
  return arg ? Json{{"node", node}, {"input", json_of(arg)}} : Json(node);
}

std::size_t writes_of_commands(const Checkpoint& checkpoint) {
  static const TaskId none{"00000000-0000-0000-0000-000000000000"};  // LangGraph's name for no task
  return checkpoint.progress_of(none).saved.size();
}

/// `found` is the checkpoint as the run found it, and `now` as it is.
void write_answers(JsonWriter& out, const Thread& thread, const RunSpec& run, const Checkpoint& found,
                   const Checkpoint& now) {
  const bool is_fork = &now != thread.latest();
  const auto answers = answers_at(thread, found, is_fork, run.resume).value_or(Answers());
  if (!answers) {
    if (client_questions(now).empty()) out.key("resume").raw(run.resume.bytes());
    return;
  }
  std::map<std::string, std::string> askers;
  for (const OpenQuestion& open : client_questions(now, is_fork)) askers[open.interrupt.id] = open.node;
  out.key("answers").begin_array();
  for (const auto& [question, value] : *answers) {
    const auto asker = askers.find(question.interrupt.id);
    if (asker != askers.end())
      out.begin_array().text(asker->first).text(asker->second).raw(value.bytes()).end_array();
  }
  out.end_array();
}

void write_command(JsonWriter& out, const Thread& thread, const RunSpec& run) {
  const Checkpoint* now = thread.find("", run.from);
  if (!now) return;
  const std::vector<Checkpoint>& noted = thread.resumption.found;
  const Checkpoint& found = !noted.empty() && noted[0].header.at.id == now->header.at.id ? noted[0] : *now;
  out.key("next").begin_array();
  for (const Task& task : shown_form(thread, found).header.next) out.text(task.node);
  out.end_array();
  if (run.resume) write_answers(out, thread, run, found, *now);
  if (writes_of_commands(*now) > writes_of_commands(found)) return;
  write_update(out.key("update"), run.update);
  out.key("goto").begin_array();
  for (const auto& [node, arg] : run.go_to) out.json(destination_json(node, arg));
  out.end_array();
}

/// Any channel of the thread protocol may be subscribed to later, and a worker reports only what it is asked.
void write_topics(JsonWriter& out, const StreamOptions& streaming, Topics topics) {
  if (streaming.is_commanded)
    topics.add({Topic::task, Topic::step, Topic::tool_called, Topic::subgraph_began});
  out.key("subgraphs")
      .json(streaming.subgraphs || streaming.is_commanded ||
            has_mode(streaming.modes, StreamMode::lifecycle));
  out.key("is_commanded").json(streaming.is_commanded).key("topics").begin_array();
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Topic>>([&](auto topic) {
    if (topics.has(topic.value)) out.text(topic.name);
  });
  out.end_array();
}

}  // namespace

Result<Writes> as_given(const Json& values) {
  if (!values.is_null() && !values.is_object())
    return fail(Code::invalid_argument, "the input must be an object");
  Writes writes;
  for (const auto& item : values.items()) writes.push_back({item.key(), Value::of(item.value())});
  return writes;
}

Result<TaskResult> as_given(const Json& update, const Destinations& go_to) {
  RESPOOL_TRY(writes, as_given(update));
  TaskResult result{std::move(writes)};
  for (const auto& [node, arg] : go_to) result.targets.push_back({node, arg});
  return result;
}

Result<ThreadEvents> open_hosted_run(const Thread& thread, const Checkpoint* base, const RunSpec& run) {
  ThreadEvents events;
  if (run.input) return events;
  if (!base) return fail(Code::invalid_argument, "the thread is empty, so a run needs input");
  if (thread.lacks_context && !run.has_private_values) return fail(context_lost());
  if (!run.resume) return events;
  RESPOOL_TRY(answers, answers_at(thread, *base, base != thread.latest(), run.resume));
  for (const auto& [question, value] : answers.value_or(Answers()))
    events.emplace_back(
        MomentReported{.run = run.id, .topic = Topic::answered, .content = blob_of(question.interrupt.id)});
  return events;
}

JsonText run_order(const Thread& thread, const RunSpec& run, const RunContext& context, Topics topics) {
  JsonWriter out;
  out.begin_object().key("space").text(context.space).key("thread").text(context.thread.text);
  out.key("graph").text(run.graph).key("assistant").text(assistant_id_of(run)).key("run").text(run.id.text);
  out.key("configurable").json(context.configurable).key("context").json(context.context);
  out.key("metadata").raw(run.metadata.bytes_or("{}")).key("durability").text(name_of(run.durability));
  if (!run.traceparent.empty()) out.key("traceparent").text(run.traceparent);
  if (!run.tags.empty()) out.key("tags").json(run.tags);
  if (run.recursion_limit != kDefaultRecursionLimit) out.key("recursion_limit").number(run.recursion_limit);
  if (run.interrupt_before) out.key("interrupt_before").json(*run.interrupt_before);
  if (run.interrupt_after) out.key("interrupt_after").json(*run.interrupt_after);
  write_topics(out, run.streaming, topics);

  const Checkpoint* latest = thread.latest();
  if (latest && latest->header.run == run.id) return out.key("has_begun").json(true).end_object().take();
  if (run.from) out.key("checkpoint_id").text(run.from.text);
  if (!run.input) {
    write_command(out, thread, run);
  } else if (run.input->empty()) {
    out.key("input").raw("{}");
  } else {
    write_update(out.key("input"), *run.input);
  }
  return out.end_object().take();
}

/// A factory may need the run's config to build its graph, and the latest checkpoint has the plain part of
/// it.
Json thread_order(const Thread& thread, const StreamKey& stream, const std::string& graph,
                  const CheckpointRef& at) {
  const Checkpoint* latest = thread.latest();
  Json order = {{"space", stream.space},
                {"thread", stream.name},
                {"graph", graph},
                {"assistant", assistant_id_of(RunSpec{.graph = graph, .assistant = thread.about.assistant})},
                {"configurable", latest ? json_of(latest->header.labels) : Json()},
                {"ns", at.ns}};
  if (at.id) order["checkpoint_id"] = at.id.text;
  return order;
}

Json supersteps_json(const std::vector<Superstep>& supersteps) {
  Json all = Json::array();
  for (const Superstep& edits : supersteps) {
    Json& step = all.emplace_back(Json::array());
    for (const NodeEdit& edit : edits) {
      Json go_to = Json::array();
      for (const auto& [node, arg] : edit.go_to) go_to.push_back(destination_json(node, arg));
      step.push_back({{"as_node", edit.as_node}, {"values", edit.values}, {"goto", std::move(go_to)}});
    }
  }
  return all;
}

}  // namespace respool
