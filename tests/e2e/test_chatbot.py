"""A thread remembers: with role-carrying messages, and with a list of plain strings."""

from dataclasses import dataclass
from itertools import cycle

import pytest

from tests.e2e.api import Api, id_of
from tests.e2e.stand_ins import reply_to

SAID = ["你好，我叫小明", "我叫什么名字？", "我喜欢贝多芬的音乐", "我喜欢什么？"]


def conversation(said: list[str]) -> list[str]:
    return [text for question in said for text in (question, reply_to(question))]


def request_for(said: list[str]) -> list[tuple[str, str]]:
    """What the model must be sent for the last of `said`."""
    return list(zip(cycle(["user", "assistant"]), conversation(said)[:-1]))


@dataclass
class Chatbot:
    api: Api
    graph: str

    def say(self, thread: str, text: str, **fields) -> None:
        message = text if self.graph == "string_chatbot" else {"role": "user", "content": text}
        self.api.run(thread, self.graph, input={"messages": [message]}, **fields)

    def texts(self, state: dict) -> list[str]:
        messages = state["values"]["messages"]
        return messages if self.graph == "string_chatbot" else [message["content"] for message in messages]


@pytest.fixture(params=["running", "restarted"])
def restarts(request) -> bool:
    return request.param == "restarted"


@pytest.fixture(params=["chatbot", "string_chatbot"])
def bot(request, examples, restarts) -> Chatbot:
    """A chatbot that has been told SAID on the thread "user-abc"."""
    bot = Chatbot(examples, request.param)
    for text in SAID:
        bot.say("user-abc", text)
    if restarts:
        examples.server.restart()
    return bot


def test_each_request_holds_all_earlier_turns_of_its_own_thread(bot, model):
    bot.say("lisi", "我叫什么名字？")
    bot.say("user-abc", "再见")

    assert [request.turns for request in model.requests] == [
        *(request_for(SAID[:turns]) for turns in (1, 2, 3, 4)),
        [("user", "我叫什么名字？")],
        request_for([*SAID, "再见"]),
    ]
    assert {request.body["model"] for request in model.requests} == {"scripted"}
    assert {request.headers["authorization"] for request in model.requests} == {"Bearer model-key"}


def test_history_lists_every_checkpoint_and_each_can_be_read(bot):
    history = bot.api.history("user-abc")

    assert [state["metadata"]["step"] for state in history] == list(range(10, -2, -1))
    assert [state["next"] for state in history] == [[], ["chatbot"], ["__start__"]] * 4
    lengths = [8, 7, 6, 6, 5, 4, 4, 3, 2, 2, 1, 0]
    assert [bot.texts(state) for state in history] == [conversation(SAID)[:length] for length in lengths]
    assert [bot.api.state("user-abc", id_of(state)) for state in history] == history


def test_undo_continues_from_an_old_checkpoint_and_keeps_the_past(bot, model):
    history = bot.api.history("user-abc")
    after_two_turns = history[6]

    bot.say("user-abc", "我喜欢莫扎特", checkpoint_id=id_of(after_two_turns))
    bot.say("user-abc", "我喜欢什么？")

    said = [*SAID[:2], "我喜欢莫扎特", "我喜欢什么？"]
    assert model.requests[-1].turns == request_for(said)
    assert bot.texts(bot.api.state("user-abc")) == conversation(said)
    assert bot.api.history("user-abc")[6:] == history


def test_an_old_question_can_be_answered_again(bot, model):
    second_question = bot.api.history("user-abc")[7]
    model.script = lambda _: "小明"

    bot.api.run("user-abc", bot.graph, checkpoint_id=id_of(second_question))

    assert model.requests[-1].turns == request_for(SAID[:2])
    assert bot.texts(bot.api.state("user-abc")) == [*conversation(SAID[:1]), SAID[1], "小明"]
