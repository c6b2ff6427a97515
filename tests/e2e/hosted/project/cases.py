"""Graphs for what only hosting has. A node tells the test of its work by asking the scripted model."""

import contextlib
import operator
import os
import signal
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, TypedDict
from zoneinfo import ZoneInfo

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel, UntrackedValue
from langgraph.config import get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.stream import StreamChannel, StreamTransformer
from langgraph.types import Send, interrupt
from pydantic import SecretStr
from scripted import model
from twins import Verdict, asking, in_turn


class Log(TypedDict):
    log: Annotated[list, operator.add]


async def say(text):
    return (await model.ainvoke(text)).content


def saying(text):
    async def node(_):
        return {"log": [await say(text)]}

    return node


# The test deploys a change by setting VERSION.
IS_NEW = os.environ.get("VERSION") == "new"
ASKER = "approve" if IS_NEW else "review"
renamed = in_turn(Verdict, **{ASKER: asking("OK?", "verdict")})
renamed_within = in_turn(Verdict, inner=renamed.compile())
Fields = TypedDict("Fields", {"verdict": Any} | ({} if IS_NEW else {"unused": Any}))
narrowed = in_turn(Fields, act=lambda _: {"verdict": "done"}).compile(interrupt_before=["act"])

three_questions = StateGraph(Log)
for letter in "ABC":
    three_questions.add_node(letter, lambda _, letter=letter: {"log": [letter + interrupt(f"{letter}?")]})
    three_questions.add_edge(START, letter)

two_questions = in_turn(Log, ask=lambda _: {"log": [interrupt("Colour?"), interrupt("Size?")]})


async def count_and_ask(_):
    await task(say)("count")
    return {"log": [interrupt("Go on?")]}


async def ask_slowly(_):
    colour = interrupt("Colour?")
    await say(colour)
    return {"log": [colour, interrupt("Size?")]}


counted_within = in_turn(Log, inner=in_turn(Log, count=count_and_ask).compile())
slow_questions = in_turn(Log, ask=ask_slowly)
parallel = StateGraph(Log)
for name in ("quick", "slow"):
    parallel.add_node(name, saying(name)).add_edge(START, name)


async def report_attempt(_, runtime):
    return {"log": [await say(f"{os.getpid()} {runtime.execution_info.task_id}")]}


async def block_the_loop(state):
    time.sleep(state["log"][0])
    return {"log": [os.getpid()]}


attempts = in_turn(Log, work=report_attempt)
blocking = in_turn(Log, work=block_the_loop)
deadly = in_turn(Log, work=lambda _: os.kill(os.getpid(), signal.SIGKILL))
pause_ahead = in_turn(Log, first=lambda _: {"log": ["first"]}, second=lambda _: {"log": ["second"]})


@contextlib.asynccontextmanager
async def slow_to_close(runtime):
    """Its run is not over until the model has answered."""
    yield pause_ahead
    if runtime.execution_runtime:
        await say("closing")


def made_to_order(config, runtime: "ServerRuntime"):  # noqa: F821
    told = [runtime.access_context, config["configurable"].get("flavour")]
    return in_turn(Log, tell=lambda _: {"log": told})


NOON = datetime(2026, 1, 2, 12, 30, tzinfo=ZoneInfo("Asia/Tokyo"))
OBJECTS = [NOON, NOON.date(), NOON.time(), timedelta(seconds=-1.5), Path("/a/b.txt"), SecretStr("hush")]
objects = in_turn(Log, add=lambda state: {"log": [state["log"] == OBJECTS] if state["log"] else OBJECTS})


class Deltas(TypedDict):
    log: Annotated[list, DeltaChannel(lambda old, writes: [*old, *(x for new in writes for x in new)])]
    handle: Annotated[Any, UntrackedValue(object)]


deltas = in_turn(Deltas, add=lambda state: {"log": [len(state["log"])], "handle": "an-untracked-value"})


def remember(state, runtime):
    earlier = runtime.store.get(("notes",), "last")
    runtime.store.put(("notes",), "last", {"said": state["log"][-1]})
    return {"log": [earlier and earlier.value["said"]]}


async def recall_without_awaiting(_, runtime):
    return {"log": [runtime.store.get(("notes",), "last").value["said"]]}


async def recall(_, runtime):
    return {"log": [item.value["said"] for item in await runtime.store.asearch(("notes",))]}


notes = in_turn(Log, remember=remember, at_once=recall_without_awaiting, recall=recall)


class Tracer(BaseCallbackHandler):
    def on_chain_start(self, _, __, *, run_id, parent_run_id, tags, metadata, **___):
        if parent_run_id is None:
            traces.append([str(run_id), tags, metadata["team"]])


traces = []
traced = in_turn(Log, tell=lambda _: {"log": traces[-1]}).compile().with_config(callbacks=[Tracer()])


class Tally(StreamTransformer):
    required_stream_modes = ("custom",)

    def init(self):
        self.channel = StreamChannel("tally")
        return {"tally": self.channel}

    def process(self, event):
        if event["method"] == "custom":
            self.channel.push(len(event["params"]["data"]))
        return True


def announce(_, runtime):
    get_stream_writer()(f"using {runtime.context['key']}")


announcing = in_turn(Log, announce=announce).compile(transformers=[Tally])

fan_out = StateGraph(Log).add_node("ask", lambda topic: {"log": [interrupt(topic)]})
fan_out.add_conditional_edges(START, lambda _: [Send("ask", topic) for topic in "xy"])


@entrypoint()
def functional(given):
    return f"{given['name']} is {interrupt('Age?')}"


async def through_openai(state):
    from langchain_openai import ChatOpenAI

    return {"messages": [await ChatOpenAI(model="scripted").ainvoke(state["messages"])]}


openai_chat = in_turn(MessagesState, answer=through_openai)
in_steps = in_turn(
    MessagesState,
    think=lambda _: None,
    answer=lambda state: {"messages": [AIMessage(state["messages"][-1].content)]},
)
