#include <gmock/gmock.h>

#include "graph/builder.h"
#include "graph/builtins.h"
#include "graph/nodes/model.h"
#include "graph/nodes/tools.h"
#include "tests/graph/single_node.h"

namespace respool {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Json kAnswer = {{"type", "ai"}, {"content", "好"}};
constexpr const char* kTwoTurns = R"({"messages": [{"type": "human", "content": "a"},
    {"type": "ai", "content": "b"}, {"type": "human", "content": "c"}, {"type": "ai", "content": "d"}]})";

std::string render(const std::string& source, std::string_view variables) {
  const LazyJson top = LazyJson::owned(from_text(variables));
  return Template::parse(source).value().render([&](std::string_view name) { return top.child(name); });
}

TEST(Template, WritesUsersTextAsItIs) {
  EXPECT_EQ(render("[{{a}}]", R"({"a": "<b> & {{secret}}", "secret": "x"})"), "[<b> & {{secret}}]");
  EXPECT_FALSE(Template::parse("{{> a}}"));
}

TEST(Template, WritesOtherValuesAsJson) {
  EXPECT_EQ(render("{{n}} {{f}} {{l}} {{l.-1}} [{{z}}{{missing}}]",
                   R"({"n": 0, "f": false, "l": [1, {"a": 2}], "z": null})"),
            R"(0 false [1,{"a":2}] {"a":2} [])");
}

TEST(Template, RepeatsSectionsAndDropsTheLinesOfTheirTags) {
  const std::string source = "A\n{{#l}}\n- {{name}}{{mark}}\n{{/l}}\n{{^l}}\nnone\n{{/l}}\n\nB";
  EXPECT_EQ(render(source, R"({"l": [{"name": "x"}, {"name": "y"}], "mark": "!"})"), "A\n- x!\n- y!\n\nB");
  for (const std::string empty : {"[]", "{}", "null", "false", R"("")"}) {
    EXPECT_EQ(render(source, R"({"l": )" + empty + "}"), "A\nnone\n\nB") << empty;
  }
}

/// A letter for each message: system, human, ai or tool. Its content is its index.
List conversation(std::string_view letters) {
  const std::map<char, const char*> types = {{'s', "system"}, {'h', "human"}, {'a', "ai"}, {'t', "tool"}};
  std::vector<Blob> messages;
  for (const char letter : letters) {
    messages.push_back(blob_of({{"type", types.at(letter)}, {"content", std::to_string(messages.size())}}));
  }
  return List(messages);
}

std::string kept(std::string_view letters, const Budget& budget) {
  std::string indexes;
  for (const Json& index : each(trim_messages(conversation(letters), budget), "content")) indexes += index;
  return indexes;
}

TEST(Trim, KeepsLeadingSystemMessagesAndTheLatestWholeTurns) {
  EXPECT_EQ(kept("shahah", {.messages = 6}), "012345");
  EXPECT_EQ(kept("shahah", {.messages = 5}), "0345");
  EXPECT_EQ(kept("shahah", {.messages = 4}), "0345");
  EXPECT_EQ(kept("shahah", {.messages = 3}), "05");
  EXPECT_EQ(kept("shahah", {.messages = 1}), "05");
  EXPECT_EQ(kept("", {.tokens = 1}), "");
}

TEST(Trim, KeepsTheQuestionAndNeverPartsACallFromItsResults) {
  EXPECT_EQ(kept("hahattatt", {.messages = 7}), "2345678");
  EXPECT_EQ(kept("hahattatt", {.messages = 6}), "2678");
  EXPECT_EQ(kept("hahattatt", {.messages = 1}), "2678");
}

TEST(Trim, CountsTokens) {
  EXPECT_EQ(approximate_tokens({{"content", "12345小明"}}), 3 + 2 + 2);
  EXPECT_EQ(kept("hahah", {.tokens = 12}), "234");
  EXPECT_EQ(kept("hahah", {.tokens = 11}), "4");
}

TEST(Trim, LeavesOldMessagesUnparsed) {
  const Blob unreadable("not JSON");
  const List messages = conversation("h") + List({&unreadable, 1}) + conversation("hahah");
  EXPECT_EQ(trim_messages(messages, {.messages = 3}).size(), 3);
}

Graph agent() {
  return loaded(GraphBuilder("agent")
                    .channel("messages", Reducer::messages)
                    .node("agent", model_node({.tools = {"web_search"}, .trim = {.messages = 2}}))
                    .node("tools", tools_node({"web_search"}))
                    .edge(kStart, "agent")
                    .conditional_edge("agent", tools_or_end())
                    .compile());
}

TEST(ModelNode, OffersItsToolsAndRoutesByTheAnswer) {
  for (const char* calls : {"tool_calls", "invalid_tool_calls", "no_calls"}) {
    SingleNode node(agent(), "agent", kTwoTurns);
    EXPECT_EQ(each(node.request<ChatRequest>().tools, "name"), Json::array({"web_search"}));
    EXPECT_EQ(each(node.request<ChatRequest>().messages, "content"), Json::array({"c", "d"}));
    node.answer(
        {{"type", "ai"}, {"content", ""}, {calls, from_text(R"([{"id": "1", "name": "web_search"}])")}});
    EXPECT_EQ(node.targets(), calls == std::string("no_calls") ? Names() : Names{"tools"});
  }
}

TEST(ModelNode, HoldsAConversationOfPlainStrings) {
  SingleNode node(from_repository("examples/graphs/string_chatbot.toml"), "chatbot",
                  R"({"messages": ["你好，我叫小明", "你好", "我叫什么名字？"]})");
  const List sent = node.request<ChatRequest>().messages;
  EXPECT_EQ(each(sent, "type"), Json::array({"human", "ai", "human"}));
  EXPECT_EQ(each(sent, "content"), Json::array({"你好，我叫小明", "你好", "我叫什么名字？"}));
  node.answer(kAnswer);
  EXPECT_EQ(to_text(node.writes()), R"({"messages":["好"]})");
}

TEST(ToolsNode, MakesCallsTogetherAndAnswersEveryOneInOrder) {
  SingleNode node(agent(), "tools", R"({"messages": [{"type": "ai", "tool_calls": [
      {"id": "1", "name": "web_search", "args": {"query": "a"}}, {"id": "2", "name": "lookup", "args": {}},
      {"id": "3", "name": "web_search", "args": {"query": "b"}}, {"id": "4", "name": "web_search", "args": "x"}],
      "invalid_tool_calls": [{"name": "web_search", "args": "{", "error": "cut off"}]}]})");
  ASSERT_EQ(node.calls().size(), 2);  // "lookup" is declared, but not for this node
  node.fail_call({Code::tool_failed, "status 500"});
  EXPECT_EQ(node.request<ToolRequest>().arguments["query"], "b");
  node.answer("found");
  const Json answers = node.writes()["messages"];
  EXPECT_EQ(each(answers, "tool_call_id"), Json::array({"1", "2", "3", "4", "call_4"}));
  EXPECT_EQ(each(answers, "status"), Json::array({"error", "error", "success", "error", "error"}));
  EXPECT_THAT(each(answers, "content").get<Names>(),
              ElementsAre("Error: status 500", HasSubstr("no tool \"lookup\""), "found",
                          HasSubstr("JSON object"), "Error: cut off"));
}

TEST(ToolsNode, SkipsCallsThatAPersonAnswered) {
  const SingleNode node(agent(), "tools", R"({"messages": [
      {"type": "ai", "tool_calls": [{"id": "1", "name": "web_search", "args": {}}]},
      {"type": "tool", "tool_call_id": "1", "content": "Not allowed."}]})");
  EXPECT_EQ(node.writes(), Json::object());
}

Graph builtin(const std::string& name) {
  const auto graphs = builtin_graphs().value();
  return graphs.at(std::ranges::find(graphs, name, &Graph::name) - graphs.begin());
}

TEST(Builtins, EchoAnswersWithTheLastText) {
  const Json answer = SingleNode(builtin("echo"), "echo", kTwoTurns).writes()["messages"].at(0);
  EXPECT_EQ(answer["type"], "ai");
  EXPECT_EQ(answer["content"], "d");
}

TEST(Builtins, ChatbotSendsTheWholeThreadAndNoPrompt) {
  const auto request = SingleNode(builtin("chatbot"), "chatbot", kTwoTurns).request<ChatRequest>();
  EXPECT_EQ(request.system, "");
  EXPECT_EQ(request.messages.size(), 4);
  EXPECT_THAT(SingleNode(builtin("chatbot"), "chatbot", "{}").error(), HasSubstr("nothing to answer"));
}

TEST(Builtins, ProfileGoesIntoThePromptAndNotTheState) {
  SingleNode node(builtin("profile"), "chatbot", kTwoTurns);
  node.run->subject = "lance";
  EXPECT_THAT(node.item_read().ns, ElementsAre("memory", "lance"));
  EXPECT_EQ(node.item_read().key, "user_memory");
  node.answer({{"user_name", "Lance"}});
  EXPECT_THAT(node.request<ChatRequest>().system, HasSubstr(R"({"user_name":"Lance"})"));
  node.answer(kAnswer);
  EXPECT_THAT(to_text(node.writes()), Not(HasSubstr("Lance")));
}

TEST(Builtins, ProfileIsLeftToAJobOfItsUsersNamespace) {
  SingleNode node(builtin("profile"), "update_profile", kTwoTurns);
  node.run->subject = "lance";
  const auto job = node.request<SubmitJob>();
  EXPECT_THAT(job.ns, ElementsAre("memory", "lance"));
  EXPECT_EQ(job.task["key"], "user_memory");
  EXPECT_EQ(job.task["schema"]["title"], "UserProfile");
  EXPECT_TRUE(job.waits);
}

TEST(Builtins, ProfileNeedsAUser) {
  for (const char* node : {"chatbot", "update_profile"}) {
    EXPECT_THAT(SingleNode(builtin("profile"), node, kTwoTurns).error(), HasSubstr("configurable.user_id"));
  }
}

}  // namespace
}  // namespace respool
