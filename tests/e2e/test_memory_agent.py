"""An agent with fact memory, from the first fact to its retraction. The model is a scripted stand-in."""

from dataclasses import dataclass

import pytest

from tests.e2e.api import as_user, saying
from tests.e2e.facts import Facts, forgetting, relating, remembering, triples, updating
from tests.e2e.stand_ins import Request, ToolCall, page_about
from tests.e2e.waiting import wait_until


@dataclass(frozen=True)
class Life:
    """Pairs of what the user says and the fact that the model makes of it."""

    job: tuple[str, str]
    pet: tuple[str, str]
    new_job: tuple[str, str]
    retraction: str
    question: str


ENGLISH = Life(
    job=("I work as a nurse", "Works as a nurse"),
    pet=("I have a tortoise", "Has a tortoise"),
    new_job=("I now work as a pilot", "Works as a pilot"),
    retraction="I never had a tortoise, sorry",
    question="What is my work?",
)
CHINESE = Life(
    job=("我的工作是护士", "工作是护士"),
    pet=("我养了一只乌龟", "养了一只乌龟"),
    new_job=("我现在的工作是飞行员", "工作是飞行员"),
    retraction="其实我没有养乌龟",
    question="我的工作是什么",
)


def is_extraction(asked: Request) -> bool:
    return asked.tool_names == ["remember"]


def last_chat(model) -> Request:
    return [asked for asked in model.requests if not is_extraction(asked)][-1]


@pytest.mark.parametrize("life", [ENGLISH, CHINESE], ids=["english", "chinese"])
@pytest.mark.parametrize("graph", ["memory_agent", "search_agent_with_memory"])
def test_facts_are_recalled_across_threads_and_kept_current(examples, model, life, graph):
    facts = Facts(examples)

    def say(thread: str, text: str, changes=lambda _: [], user: str = "u1") -> str:
        """Gives the system prompt that the answer was made with."""
        model.script = lambda asked: remembering(*changes(asked)) if is_extraction(asked) else "I see."
        assert list(examples.say(thread, text, graph, config=as_user(user))) == ["messages"]
        return last_chat(model).system

    say("monday", life.job[0], lambda _: [life.job[1]])
    say("monday", life.pet[0], lambda _: [life.pet[1]])
    assert life.job[0] not in model.requests[-1].last_text  # each message is read once
    prompt = say("tuesday", life.question)
    assert prompt.index(life.job[1]) < prompt.index(life.pet[1])
    assert life.job[1] not in say("other", life.question, user="u2")

    say("tuesday", life.pet[0], lambda _: [life.pet[1]])
    assert facts.texts() == [life.job[1], life.pet[1]]
    say("tuesday", life.new_job[0], lambda asked: [updating(asked, life.job[1], life.new_job[1])])
    say("tuesday", life.retraction, lambda asked: [forgetting(asked, life.pet[1])])
    prompt = say("wednesday", life.question)
    assert (life.new_job[1] in prompt, life.job[1] in prompt, life.pet[1] in prompt) == (True, False, False)

    [fact] = facts.all()
    [source] = [m for m in examples.state("tuesday")["values"]["messages"] if m["content"] == life.new_job[0]]
    assert (fact["thread_id"], fact["message_ids"]) == ("tuesday", [source["id"]])


def test_what_the_web_says_is_not_remembered_and_relations_are(examples, model):
    def script(asked: Request):
        if is_extraction(asked):
            return remembering(relating("Lives in St. Louis", ("I", "lives in", "St. Louis")))
        has_searched = asked.turns[-1][0] == "tool"
        return "There is a fair." if has_searched else ToolCall("web_search", {"query": "fairs"})

    model.script = script
    examples.say("t", "I live in St. Louis. What is on?", "search_agent_with_memory", config=as_user("u1"))
    assert page_about("fairs") in last_chat(model).all_text
    assert page_about("fairs") not in model.requests[-1].all_text
    assert triples(Facts(examples).find("St. Louis")["relations"]) == {("u1", "lives_in", "st_louis")}


def test_a_short_answer_is_read_with_its_question(api, model):
    model.script = lambda asked: remembering() if is_extraction(asked) else "Where do you live?"
    api.say("t", "Hello", "memory_agent", config=as_user("u1"))
    api.say("t", "Lisbon", "memory_agent", config=as_user("u1"))
    assert 'New messages:\nassistant: "Where do you live?"\nuser: "Lisbon"' in model.requests[-1].last_text


def test_a_run_with_no_user_is_refused(api):
    assert (
        "configurable.user_id" in api.try_run("t", "memory_agent", input=saying("Hi"))["__error__"]["message"]
    )


def test_an_agents_own_memory_is_not_its_users(start, model, tmp_path):
    (tmp_path / "graphs").mkdir()
    (tmp_path / "graphs" / "tutor.toml").write_text("""
        start = "recall"
        channels = { messages = "messages", known = "last_value" }
        nodes.recall = { kind = "recall", agent_id = "tutor", channel = "known", next = "remember" }
        [nodes.remember]
        kind = "remember"
        agent_id = "tutor"
        infer = false
        metadata = { by = "{{thread_id}}" }
    """)
    facts = Facts(start("--graphs", tmp_path / "graphs"))
    facts.note("A private remark about algebra", agent_id="tutor")
    facts.api.say("first", "Teach algebra slowly", "tutor")
    known = facts.api.say("second", "algebra", "tutor")["known"]
    assert [(memory["memory"], memory["metadata"]) for memory in known] == [
        ("Teach algebra slowly", {"by": "first"})
    ]
    assert model.requests == []


def test_a_crash_while_remembering_stores_the_fact_once(facts, api, model):
    model.script = lambda asked: remembering("Keeps bees") if is_extraction(asked) else "I see."
    gate = model.hold(is_extraction)
    run = api.start_run("t", "memory_agent", input=saying("I keep bees"), config=as_user("u1"))
    gate.wait_for()
    api.server.kill()
    gate.open()
    api.server.start()
    wait_until(lambda: api.get_run("t", run)["status"] == "success", "the run to end")
    assert facts.texts() == ["Keeps bees"]
    assert sum(not is_extraction(asked) for asked in model.requests) == 1


def test_what_the_user_says_is_embedded_once_for_both_recall_and_extraction(start, model, embedder):
    api = start(settings=embedder.settings())
    model.script = lambda asked: remembering("Keeps bees") if is_extraction(asked) else "I see."
    api.say("t", "I keep bees on the roof", "memory_agent", config=as_user("u1"))
    assert embedder.texts == ["I keep bees on the roof", "Keeps bees"]
