"""Writes one person's data through every door, and looks for it again in replies and in the files."""

import re
import struct
import zlib
from pathlib import Path

from langgraph.graph import START, MessagesState, StateGraph

from respool import Connection, RespoolSaver, RespoolStore
from respool.saving.fields import _COMMON_TEXT, _WINDOW_BITS
from tests.e2e.api import Api, as_user, saying
from tests.e2e.every_route import NEVER, NOTE
from tests.e2e.facts import Facts, remembering
from tests.e2e.files import contents_of
from tests.e2e.stand_ins import Request, ToolCall
from tests.e2e.store import Store
from tests.e2e.waiting import wait_until

ADA, BOB = "adelheid", "bartholomew"
GRAPHS = Path(__file__).with_name("graphs")


def secret_of(user: str) -> str:
    return f"{user[::-1]}-confides"


def vector_of(user: str) -> list[float]:
    """Of length 1, so that its bytes are the same in the log and in the index."""
    first = struct.unpack("f", struct.pack("f", 1e-5 + zlib.crc32(user.encode()) / 2**50))[0]
    return [first, 1.0]


def repeat_the_secret(asked: Request):
    """A model script which carries the last secret that it was told into whatever it is asked for."""
    secret = ["nothing", *re.findall(r"[\w-]+-confides", asked.last_text)][-1]
    if "remember" in asked.tool_names:
        return remembering(f"Said {secret}")
    if "UserProfile" in asked.tool_names:
        return ToolCall("UserProfile", {"user_name": secret})
    return ToolCall("Note", {"text": secret}) if "Note" in asked.tool_names else f"You said {secret}"


def settle(api: Api) -> None:
    wait_until(
        lambda: not api.call("POST", "/respool/jobs/search", {"status": "pending"})["jobs"], "the jobs to end"
    )


def run_python_graph(api: Api, user: str, api_key: str | None) -> None:
    secret = secret_of(user)
    connection = Connection(api.server.url, api_key=api_key)
    with RespoolSaver(connection) as saver:
        store = RespoolStore(connection)

        def note(state):
            store.put((user, "jottings"), "last", {"text": state["messages"][-1].content})

        # A node's name is among the few things that the saver deflates.
        graph = StateGraph(MessagesState).add_node(secret, note).add_edge(START, secret)
        config = {"configurable": {"thread_id": f"python-{user}", "user_id": user}}
        graph.compile(checkpointer=saver).invoke(saying(secret), config)


def live_a_little(api: Api, user: str, api_key: str | None = None) -> None:
    """Needs GRAPHS, and `repeat_the_secret` for a model."""
    secret, config, store = secret_of(user), as_user(user), Store(api)
    api.say(f"profile-{user}", secret, "profile", config=config, stream_resumable=True)
    api.say(f"agent-{user}", secret, "memory_agent", config=config)
    api.say(f"long-{user}", f"{secret} " * 6000, config=config)  # enough for a snapshot
    api.call("POST", "/threads", {"thread_id": f"idle-{user}", "metadata": {"user_id": user, "t": secret}})
    api.run(None, "pin", input={"key": f"pin-{secret}", "note": {"text": secret}}, config=config)
    run_python_graph(api, user, api_key)

    Facts(api).add(f"Also {secret} here", user_id=user, agent_id="helper", metadata={"about": secret})
    Facts(api).delete(Facts(api).note(f"Regrets {secret}", user_id=user))
    job = {"namespace": ["minutes"], "key": f"of-{user}", "schema": NOTE, "messages": secret, "user_id": user}
    api.call("POST", "/respool/jobs", job)
    store.put(["notes", user], secret, {"text": f"first {secret}"})
    store.put(["notes", user], secret, {"text": "second"})
    store.put(["vectors", user], "v", {"text": "plain"}, vector=vector_of(user), vector_model="own")

    cron = {"assistant_id": "echo", "schedule": NEVER, "input": saying(secret)}
    api.call("POST", "/runs/crons", {**cron, "config": config})
    api.call("POST", f"/threads/idle-{user}/runs/crons", cron)
    settle(api)


def view_of(api: Api, user: str) -> list:
    """What the doors show of all that `live_a_little` wrote."""
    store = Store(api)
    threads = sorted(thread for thread in api.search() if thread.endswith(user))
    return [
        {thread: api.history(thread) for thread in threads},
        [api.item(*at) for at in [(["memory", user], "user_memory"), (["minutes"], f"of-{user}")]],
        store.history(["notes", user], secret_of(user)),
        store.get(["board"], f"pin-{secret_of(user)}"),
        store.search([user]),
        store.search(["vectors", user], vector=vector_of(user), vector_model="own"),
        store.matches(["notes", user], "second"),
        Facts(api).all({"user_id": user}),
        [job for job in api.call("POST", "/respool/jobs/search", {})["jobs"] if user in str(job)],
        [cron for cron in api.call("POST", "/runs/crons/search", {"limit": 100}) if user in str(cron)],
    ]


NOTHING = [{}, [None, None], [], None, [], [], [], [], [], []]


def _inflated(data: bytes) -> bytes:
    """Whatever the saver's deflate gives from each place at which one of its values could begin."""
    found = []
    for start in (at for at, byte in enumerate(data) if byte & 7 == 3):  # a last block, with fixed codes
        try:
            found.append(zlib.decompressobj(_WINDOW_BITS, _COMMON_TEXT).decompress(data[start : start + 400]))
        except zlib.error:
            continue
    return b"".join(found)


def traces_of(user: str, folder: Path) -> set[str]:
    traces = set()
    for path, data in contents_of(folder).items():
        wanted = {"id": user.encode(), "text": secret_of(user).encode()}
        wanted["vector"] = struct.pack("2f", *vector_of(user))
        traces |= {f"{what} in {path.name}" for what, sought in wanted.items() if sought in data}
        if path.name == "log.mdb" and wanted["text"] in _inflated(data):
            traces.add("deflated text in log.mdb")
    return traces


def erase(api: Api, **body) -> dict:
    return api.call("POST", "/respool/erase", body)


def check(api: Api) -> dict:
    report = api.call("POST", "/respool/verify")
    assert report["ok"], report
    return report


def pin(api, user: str, key: str, text: str, thread: str | None = None) -> None:
    api.run(thread, "pin", input={"key": key, "note": {"text": text}}, config=as_user(user))
