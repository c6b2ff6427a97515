"""How each door makes its calls. A call is given its number, so that no write repeats an earlier one."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from langchain_openai import ChatOpenAI
from langgraph_sdk import get_sync_client
from pydantic import SecretStr

from bench import extraction_work, ours
from bench.doors.calls import NAMESPACE, OWNER, PAGE, QUERY, THREAD, USER, Size, note
from bench.plan import Plan, require
from bench.text import turn_input
from respool import Memory, create_extractor, extractor
from tools.servers import Server, clean_env, respool_binary, simulate_model

LAST_STATE = -2  # a stream closes with an "end" event

Calls = dict[str, Callable[[int], Any]]


@contextmanager
def plain_http(plan: Plan, server: Server, size: Size) -> Iterator[Calls]:
    def send(method: str, path: str, body: object) -> bytes:
        status, reply = client.attempt(method, path, json.dumps(body).encode())
        require(status in (200, 204), f"{method} {path} gave {status}: {reply[:300]!r}")
        return reply

    def stream(number: int) -> int:
        run = {"assistant_id": "echo", "input": turn_input(number)}
        lines = send("POST", f"{thread}/runs/stream", run).splitlines()
        events = [json.loads(line.removeprefix(b"data:")) for line in lines if line.startswith(b"data:")]
        return len(events[LAST_STATE]["messages"])

    def facts(path: str, **body: object) -> Any:
        return client.post(f"/v3/memories/{path}", body)["results"]

    thread = f"/threads/{THREAD}"
    search = {"namespace_prefix": NAMESPACE, "query": QUERY, "limit": PAGE}
    item = {"namespace": NAMESPACE, "key": "0"}
    item_path = f"/store/items?namespace={'.'.join(NAMESPACE)}&key=0"
    with ours.Client(server) as client:
        yield {
            "get state": lambda _: len(client.get(f"{thread}/state")["values"]["messages"]),
            "history page": lambda _: len(client.post(f"{thread}/history", {"limit": PAGE})),
            "thread search": lambda _: [one["thread_id"] for one in client.post("/threads/search", {})],
            "run": lambda n: len(client.run(THREAD, "echo", turn_input(n))["messages"]),
            "streamed run": stream,
            "store search": lambda _: len(client.post("/store/items/search", search)["items"]),
            "store put": lambda n: send("PUT", "/store/items", {**item, "value": {"text": f"New {n}"}}),
            "store get": lambda _: client.get(item_path)["value"]["text"],
            "fact search": lambda _: len(facts("search/", query=QUERY, filters=OWNER, top_k=PAGE)),
            "page of facts": lambda _: len(facts(f"?page_size={PAGE}", filters=OWNER)),
            "fact add": lambda n: facts("add/", messages=f"New {n}", infer=False, user_id=USER),
        }


@contextmanager
def python_sdk(plan: Plan, server: Server, size: Size) -> Iterator[Calls]:
    client: Any
    with get_sync_client(url=server.url, api_key=None) as client:
        threads, runs, store = client.threads, client.runs, client.store
        yield {
            "get state": lambda _: len(threads.get_state(THREAD)["values"]["messages"]),
            "history page": lambda _: len(threads.get_history(THREAD, limit=PAGE)),
            "thread search": lambda _: [one["thread_id"] for one in threads.search()],
            "run": lambda n: len(runs.wait(THREAD, "echo", input=turn_input(n))["messages"]),
            "streamed run": lambda n: len(
                list(runs.stream(THREAD, "echo", input=turn_input(n)))[LAST_STATE].data["messages"]
            ),
            "store search": lambda _: len(store.search_items(NAMESPACE, query=QUERY, limit=PAGE)["items"]),
            "store put": lambda n: store.put_item(NAMESPACE, "0", {"text": f"New {n}"}),
            "store get": lambda _: store.get_item(NAMESPACE, "0")["value"]["text"],
        }


@contextmanager
def mem0_client(plan: Plan, server: Server, size: Size) -> Iterator[Calls]:
    os.environ.update(MEM0_TELEMETRY="false", MEM0_DIR=str(plan.new_folder()))  # read when it is imported
    from mem0 import MemoryClient  # type: ignore[import-untyped,unused-ignore]

    memory = MemoryClient(api_key="unused", host=server.url)
    with closing(memory.client):
        yield {
            "fact search": lambda _: len(memory.search(QUERY, filters=OWNER, top_k=PAGE)["results"]),
            "page of facts": lambda _: len(memory.get_all(filters=OWNER, page=1, page_size=PAGE)["results"]),
            "fact add": lambda n: memory.add(f"New {n}", user_id=USER, infer=False)["results"],
        }


@contextmanager
def package(plan: Plan, server: Server, size: Size) -> Iterator[Calls]:
    def patch_profile(number: int) -> int:
        given = {"messages": extraction_work.exchange(number), "existing": {extraction_work.KEY: profile}}
        [patched] = patcher.invoke(given)["responses"]
        require(patched.city.startswith("City"), f"the profile's city is still {patched.city}")
        return len(patched.interests)

    profile = {**extraction_work.STORED, "interests": [note(n) for n in range(size.entries)]}
    extractor._server.cache_clear()  # a process keeps the address that its first extractor had
    with (
        simulate_model("--replies", str(extraction_work.write_replies(plan))) as model,
        patch.dict(os.environ, RESPOOL_URL=server.url, RESPOOL_API_KEY=""),
        Memory.from_conn_string(server.url) as memory,
    ):
        llm = ChatOpenAI(model="simulated", base_url=model.url, api_key=SecretStr("simulated"))
        patcher: Any = create_extractor(llm, tools=[extraction_work.Profile])
        yield {
            "fact search": lambda _: len(memory.search(QUERY, user_id=USER, top_k=PAGE)["results"]),
            "all facts": lambda _: len(memory.get_all(user_id=USER)["results"]),
            "fact add": lambda n: memory.add(f"New {n}", user_id=USER, infer=False)["results"],
            "profile patch": patch_profile,
        }


@contextmanager
def command_line(plan: Plan, server: Server, size: Size) -> Iterator[Calls]:
    def printed(words: list[str], _: int) -> list[bytes]:
        command = [str(respool_binary()), *words, "--json", "--url", server.url]
        return subprocess.check_output(command, env=clean_env(), cwd=plan.folder).splitlines()

    commands = [["history", THREAD, "--limit", str(PAGE)], ["verify"]]
    commands += [[name, THREAD] for name in ("events", "export", "replay")]
    yield {words[0]: partial(printed, words) for words in commands}
