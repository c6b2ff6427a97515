"""An agent with a search tool: with and without a thread, and with a person's approval."""

import pytest

from tests.e2e.api import texts
from tests.e2e.files import EXAMPLE_GRAPHS
from tests.e2e.stand_ins import Request, ToolCall, page_about

FIRST = "What is on in St. Louis?"
SECOND = "那个地方天气怎么样？"
ANSWER = "Here is what I found."
APPROVING = "search_agent_with_approval"


@pytest.fixture(autouse=True)
def searches_once_for_each_question(model):
    def script(request: Request) -> str | ToolCall:
        role, text = request.turns[-1]
        return ToolCall("web_search", {"query": text}) if role == "user" else ANSWER

    model.script = script


@pytest.fixture(params=["durable", "ephemeral"])
def agent(request, start, search, data):
    return start(
        "--graphs", EXAMPLE_GRAPHS, folder=data if request.param == "durable" else None, env=search.env
    )


def roles(request: Request) -> list[str]:
    return [role for role, _ in request.turns]


def test_on_a_thread_the_second_question_comes_with_the_first_exchange(agent, model, search):
    agent.say("t", FIRST, "search_agent")
    values = agent.say("t", SECOND, "search_agent")

    asked = model.requests[2]
    question, call, result, answer, follow_up = asked.body["messages"][-5:]
    assert asked.tool_names == ["web_search"]
    assert roles(asked) == ["user", "assistant", "tool", "assistant", "user"]
    assert (question["content"], answer["content"], follow_up["content"]) == (FIRST, ANSWER, SECOND)
    assert result["tool_call_id"] == call["tool_calls"][0]["id"]
    assert page_about(FIRST) in result["content"]
    assert search.queries == [FIRST, SECOND]
    assert [message["type"] for message in values["messages"]] == ["human", "ai", "tool", "ai"] * 2


def test_with_no_thread_the_second_question_comes_alone(agent, model):
    agent.say(None, FIRST, "search_agent")
    values = agent.say(None, SECOND, "search_agent")

    assert model.requests[2].turns == [("user", SECOND)]
    assert page_about(SECOND) in texts(values)[2]
    assert agent.search() == []


@pytest.mark.parametrize("crashes", [False, True], ids=["running", "killed while paused"])
def test_a_person_edits_the_query_before_it_is_searched(examples, model, search, crashes):
    examples.say("t", FIRST, APPROVING)
    if crashes:
        examples.server.kill()
        examples.server.start()

    paused = examples.state("t")
    proposal = paused["values"]["messages"][-1]
    assert paused["next"] == ["tools"]
    assert proposal["tool_calls"][0]["args"] == {"query": FIRST}
    assert examples.search(status="interrupted") == ["t"]
    assert search.queries == []

    proposal["tool_calls"][0]["args"] = {"query": "St. Louis concerts"}
    examples.update_state("t", {"messages": [proposal]})
    values = examples.run("t", APPROVING)

    assert search.queries == ["St. Louis concerts"]
    assert roles(model.requests[-1]) == ["user", "assistant", "tool"]
    assert page_about("St. Louis concerts") in model.requests[-1].last_text
    assert texts(values)[-1] == ANSWER
    assert examples.search(status="idle") == ["t"]


def test_a_new_message_in_place_of_approval_leaves_no_call_unanswered(examples, model, search):
    examples.say("t", FIRST, APPROVING)
    examples.say("t", "Never mind.", APPROVING)

    assert roles(model.requests[-1]) == ["user", "assistant", "tool", "user"]
    assert search.queries == []


def test_a_search_cut_off_by_a_kill_is_repeated_under_the_same_key(examples, model, search):
    gate = search.hold()
    run = examples.start_run("t", "search_agent", input={"messages": [FIRST]})
    gate.wait_for(1)

    examples.server.kill()
    gate.open()
    examples.server.start()

    assert texts(examples.join("t", run))[-1] == ANSWER
    first_key, second_key = (request.headers["idempotency-key"] for request in search.requests)
    assert first_key
    assert first_key == second_key
    assert len(model.requests) == 2
