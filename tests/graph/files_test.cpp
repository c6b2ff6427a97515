#include <fstream>

#include <gmock/gmock.h>

#include "graph/builder.h"
#include "graph/drawing.h"
#include "tests/graph/single_node.h"

namespace respool {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Line 4 opens the node "work", and `rest` begins on line 5.
std::string with_node(const std::string& rest) {
  return "start = 'work'\n"
         "channels = { messages = 'messages', topic = 'last_value', notes = 'append' }\n\n"
         "[nodes.work]\n" +
         rest;
}

std::string mistake(const std::string& text, const std::string& name = "test.toml") {
  const auto graph = parse_graph_file(name, text);
  return graph ? "accepted" : graph.error().message;
}

auto Reports(const std::string& place, const std::string& words) {
  return AllOf(testing::StartsWith(place + ": "), HasSubstr(words));
}

TEST(GraphFile, ReportsEachMistakeWithItsLineAndTheNearestName) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"sytem = 'x'", R"(did you mean "system"?)"},
      {"next = 'wrok'", R"(did you mean "work"?)"},
      {"next = { to = 'wrok' }", R"(did you mean "work"?)"},
      {"next = { wen = 'tool_calls', to = 'work' }", R"(did you mean "when"?)"},
      {"next = { when = 'tool_call', to = 'work' }", R"(did you mean "tool_calls"?)"},
      {"next = { when = { topik = 1 }, to = 'work' }", R"(did you mean "topic"?)"},
      {"next = { when = { topic = { '$exist' = true } }, to = 'work' }", R"(did you mean "$exists"?)"},
      {"next = [{ to = 'work' }, { to = '__end__' }]", "is never taken"},
      {"next = { each = 'note', to = 'work' }", R"(did you mean "notes"?)"},
      {"wait_for = ['wrok']", R"(did you mean "work"?)"},
      {"channel = 'mesages'", R"(did you mean "messages"?)"},
      {"channel = 'topic'", "whose reducer is last_value"},
      {"system = '{{topik}}'", R"(did you mean "topic"?)"},
      {"system = '{{^topic}}{{contxt.a}}{{/topic}}'", R"(did you mean "context"?)"},
      {"system = '{{#topic}}'", "Unclosed section"},
      {"system = '{{memory.a}}'", R"(unknown variable "memory")"},
      {"retry = { max_attempt = 2 }", R"(did you mean "max_attempts"?)"},
      {"timeout = -1", "must be from"},
      {"trim = { tokens = 0 }", "must be from"},
      {"system = ", "test.toml:6"},
  };
  for (const auto& [line, words] : mistakes) {
    EXPECT_THAT(mistake(with_node("kind = 'model'\n" + line + "\n")), Reports("test.toml:6", words)) << line;
  }
  EXPECT_THAT(mistake(with_node("kind = 'modle'")), Reports("test.toml:5", R"(did you mean "model"?)"));
  EXPECT_THAT(mistake(with_node("kind = 'set'\nvalues.topik = 1")), Reports("test.toml:6", R"("topic"?)"));
  EXPECT_THAT(mistake(with_node("kind = 'set'\n[nodes.'a:b']\nkind = 'set'")), Reports("test.toml:6", "a:b"));
  EXPECT_THAT(mistake("strat = 'a'"), Reports("test.toml:1", R"(did you mean "start"?)"));
  EXPECT_THAT(mistake("[channels]\na = 'apend'"), Reports("test.toml:2", R"(did you mean "append"?)"));
  EXPECT_THAT(mistake("[channels]\ncontext = 'sum'"), Reports("test.toml:2", "needs another name"));
  EXPECT_THAT(mistake(""), Reports("test.toml", "is required"));
  EXPECT_THAT(mistake("{\"start\": \"a\",\n\"nodes\": {\"a\": {\n\"kind\": \"sett\"}}}", "test.json"),
              Reports("test.json:3", R"(did you mean "set"?)"));
}

TEST(GraphFile, ANodeReachedOnlyBySendsNamesOnlyWhatIsSent) {
  EXPECT_THAT(mistake(with_node("kind = 'set'\nnext = { each = 'notes', to = 'one' }\n"
                                "[nodes.one]\nkind = 'set'\nvalues.notes = ['{{item}} {{topic}}']")),
              Reports("test.toml:9", R"(unknown variable "topic")"));
}

TEST(GraphFile, TheVersionFollowsTheContentAndNotTheLayout) {
  const std::string version = from_toml("start = 'a'\nnodes.a.kind = 'set'").version;
  EXPECT_EQ(from_toml("\xEF\xBB\xBF# note\r\nstart = 'a'\r\n\r\n[nodes.a]\r\nkind = 'set'\r\n").version,
            version);
  EXPECT_EQ(loaded(parse_graph_file("a.json", R"({"start": "a", "nodes": {"a": {"kind": "set"}}})")).version,
            version);
  EXPECT_NE(from_toml("start = 'a'\nnodes.a = { kind = 'set', defer = true }").version, version);
  EXPECT_EQ(from_toml("version = 'v2'\nstart = 'a'\nnodes.a.kind = 'set'").version, "v2");
}

TEST(GraphFile, PassesItsOptionsToTheBuilder) {
  const Graph graph = from_toml(R"(
      name = "report"
      start = ["a", "b"]
      private = ["draft"]
      input = ["topic"]
      interrupt_after = "*"
      channels = { topic = "last_value", draft = "merge", total = "sum" }
      nodes.a = { kind = "set", retry = { max_attempts = 5, jitter = false }, timeout = 1.5, cache = true }
      nodes.b = { kind = "set", reads = ["topic"], cache = { ttl = 60 }, retry = false }
      nodes.c = { kind = "set", wait_for = ["a", "b"], defer = true })");
  EXPECT_EQ(graph.name, "report");
  EXPECT_THAT(graph.input, ElementsAre("topic"));
  EXPECT_THAT(graph.output, ElementsAre("topic", "total"));
  EXPECT_THAT(graph.interrupt_after, ElementsAre("*"));
  EXPECT_THAT(graph.nodes.at(kStart).edges, ElementsAre("a", "b"));
  EXPECT_THAT(graph.barriers.at(0).from, ElementsAre("a", "b"));
  const NodeOptions& a = graph.nodes.at("a").options;
  const NodeOptions& b = graph.nodes.at("b").options;
  EXPECT_THAT(*a.reads, ElementsAre("draft", "topic", "total"));
  EXPECT_EQ(a.retry.value().max_attempts, 5);
  EXPECT_EQ(a.timeout, from_seconds(1.5));
  EXPECT_FALSE(a.cache.value().ttl);
  EXPECT_EQ(b.cache.value().ttl, from_seconds(60));
  EXPECT_FALSE(b.retry);
  EXPECT_TRUE(graph.nodes.at("c").options.defer);
}

Names first_targets(const Graph& graph, std::string_view state, const Json& context = {}) {
  SingleNode start(graph, kStart, state);
  start.attempt.given = TaskResult();
  start.run->context = context;
  return start.targets();
}

TEST(Routes, TakeTheFirstCaseThatHolds) {
  const Graph membership = from_repository("examples/graphs/membership.toml");
  EXPECT_THAT(first_targets(membership, "{}", {{"membership_level", "VIP"}}), ElementsAre("vip"));
  EXPECT_THAT(first_targets(membership, "{}"), ElementsAre("standard"));
  const Graph preferences = from_repository("examples/graphs/preferences.toml");
  EXPECT_THAT(first_targets(preferences, "{}"), ElementsAre("load_preferences"));
  EXPECT_THAT(first_targets(preferences, R"({"preferences": {"food": "酸奶"}})"), ElementsAre("chatbot"));
}

TEST(Routes, SeeTheNodesOwnWrites) {
  const Graph loop = from_repository("bench/graphs/loop.toml");
  EXPECT_THAT(SingleNode(loop, "step", R"({"count": 1, "limit": 3})").targets(), ElementsAre("step"));
  EXPECT_THAT(SingleNode(loop, "step", R"({"count": 2, "limit": 3})").targets(), IsEmpty());
}

TEST(Routes, FanOutOverAList) {
  const Graph graph = from_toml(with_node(R"(kind = "set"
      next = { each = "notes", as = "note", with = { about = "{{topic}}" }, to = "one" }
      [nodes.one]
      kind = "model"
      prompt = "{{about}}: {{note}}"
      channel = "notes")"));
  EXPECT_THAT(SingleNode(graph, "work", R"({"notes": [1, "b"], "topic": "t"})").targets(),
              ElementsAre(R"(one{"about":"t","note":1})", R"(one{"about":"t","note":"b"})"));
  EXPECT_THAT(SingleNode(graph, "work", "{}").targets(), IsEmpty());
  EXPECT_THAT(SingleNode(graph, "work", R"({"notes": "b"})").error(), HasSubstr("must be a list"));
  SingleNode sent(graph, "one", "{}");
  sent.attempt.arg = Blob(R"({"about":"t","note":1})");
  EXPECT_EQ(each(sent.request<ChatRequest>().messages, "content"), Json::array({"t: 1"}));
}

TEST(Kinds, SetWritesLiteralsTemplatesCopiesAndOverwrites) {
  const Graph graph = from_toml(with_node(R"(kind = "set"
      values.topic = { n = 1, text = "last: {{notes.-1}}", copy = { "$path" = "notes" } }
      overwrite.notes = [])"));
  const SingleNode node(graph, "work", R"({"notes": [1, 2]})");
  EXPECT_EQ(to_text(node.writes()), R"({"notes":[],"topic":{"copy":[1,2],"n":1,"text":"last: 2"}})");
  EXPECT_TRUE(node.result().writes.at(0).overwrite);
}

TEST(Kinds, ModelPromptsSeeTheRunsContext) {
  SingleNode node(from_repository("examples/graphs/membership.toml"), "vip", R"({"messages": ["hi"]})");
  node.run->context = {{"username", "Alice"}, {"membership_level", "VIP"}};
  EXPECT_THAT(node.request<ChatRequest>().system,
              AllOf(HasSubstr("a VIP member"), HasSubstr("called Alice.")));
}

TEST(Kinds, MemoryIsNotSharedThroughAPartlyBlankLabel) {
  const Graph graph =
      from_toml(with_node("kind = 'set'\nmemory.a = { namespace = 'of-{{topic}}', key = 'k' }"));
  EXPECT_THAT(SingleNode(graph, "work", R"({"topic": ""})").error(), HasSubstr(R"(kept by "topic")"));
  EXPECT_THAT(SingleNode(graph, "work", R"({"topic": "x"})").item_read().ns, ElementsAre("of-x"));
}

TEST(Kinds, HttpCallsItsToolAndKeepsTheReply) {
  const Graph graph =
      from_toml(with_node("kind = 'http'\ntool = 'lookup'\narguments.id = '{{topic}}'\nchannel = 'notes'"));
  SingleNode node(graph, "work", R"({"topic": 7})");
  EXPECT_EQ(to_text(node.request<ToolRequest>().arguments), R"({"id":"7"})");
  node.answer(R"({"sent": true})");
  EXPECT_EQ(to_text(node.writes()), R"({"notes":[{"sent":true}]})");

  SingleNode garbled(graph, "work", "{}");
  garbled.answer("<html>");
  EXPECT_THAT(garbled.error(), HasSubstr("is not JSON"));
  SingleNode failed(graph, "work", "{}");
  failed.fail_call({Code::tool_failed, "status 503"});
  EXPECT_THAT(failed.error(), HasSubstr("status 503"));
}

TEST(Kinds, InterruptAsksAndKeepsTheAnswer) {
  SingleNode node(from_toml(with_node("kind = 'interrupt'\nquestion = 'Keep {{topic}}?'\nchannel = 'topic'")),
                  "work", R"({"topic": "tea"})");
  EXPECT_EQ(json_of(std::get<Interrupt>(node.ending()).value), "Keep tea?");
  node.attempt.effects[{EffectKind::answer, 0}].result = blob_of(false);
  EXPECT_EQ(to_text(node.writes()), R"({"topic":false})");
}

class GraphFolder : public testing::Test {
 protected:
  GraphFolder() { std::filesystem::create_directories(folder); }
  ~GraphFolder() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& text) const { std::ofstream(folder / name) << text; }
  static std::string containing(const std::string& graph) {
    return "start = 'a'\nnodes.a = { kind = 'subgraph', graph = '" + graph + "' }";
  }
  std::string mistake() const {
    const auto graphs = load_graph_files(folder);
    return graphs ? "accepted" : graphs.error().message;
  }

  const std::filesystem::path folder = std::filesystem::temp_directory_path() / Stamp::fresh().uuid();
};

TEST_F(GraphFolder, ASubgraphIsAnotherFileAndPartOfTheVersion) {
  write("outer.toml", containing("inner"));
  write("inner.json", R"({"start": "b", "nodes": {"b": {"kind": "set"}}})");
  write("._outer.toml", "left by an archiver");
  write("README.md", "no graph");
  const auto graphs = load_graph_files(folder).value();
  ASSERT_EQ(graphs.size(), 2);
  EXPECT_EQ(graphs[1].nodes.at("a").subgraph->name, "inner");
  write("inner.json", R"({"start": "c", "nodes": {"c": {"kind": "set"}}})");
  EXPECT_NE(loaded(load_graph_file(folder / "outer.toml")).version, graphs[1].version);
}

TEST_F(GraphFolder, RefusesCyclesMissingFilesAndTwins) {
  EXPECT_THAT(mistake(), HasSubstr("there is no .toml or .json graph file"));
  write("first.toml", containing("secnd"));
  write("second.toml", containing("first"));
  EXPECT_THAT(mistake(), AllOf(HasSubstr("first.toml:2"), HasSubstr(R"(did you mean "second"?)")));
  write("first.toml", containing("second"));
  EXPECT_THAT(mistake(), HasSubstr("first.toml -> second.toml -> first.toml"));
  write("second.toml", "name = 'first'\nstart = 'a'\nnodes.a.kind = 'set'");
  EXPECT_THAT(mistake(), HasSubstr(R"(the graph "first" is also in)"));
}

TEST(Drawing, ShowsEdgesConditionsAndPauses) {
  EXPECT_EQ(to_mermaid(from_repository("examples/graphs/search_agent_with_approval.toml")), R"(flowchart TD
  START([start])
  n0["agent"]
  n1["tools<br>pause before"]
  END([end])
  START --> n0
  n0 -.-> n1
  n0 -.-> END
  n1 --> n0
)");
}

TEST(Drawing, NamesStayText) {
  const std::string name = "小\"] --> <b>`#;%%\x1b";
  const Graph graph = loaded(GraphBuilder("g").node(name, NodeFunction()).edge(kStart, name).compile());
  EXPECT_THAT(to_mermaid(graph),
              HasSubstr(R"(n0["小#34;#93; #45;#45;#62; #60;b#62;#96;#35;#59;#37;#37;#27;"])"));
}

}  // namespace
}  // namespace respool
