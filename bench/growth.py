"""The server's CPU time and memory for ten times the work, which should be about ten times as much."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from bench import machine, ours
from bench.plan import Plan, require
from bench.report import Row, at_most
from bench.text import turn_input
from tools.servers import Server, model_env, serve, simulate_model

MOST_GROWTH = 15  # larger work also falls out of the processor's caches
LEAST_MEGABYTES = 4  # the allocator takes memory in steps of about this much
CHUNK = 100


@dataclass(frozen=True)
class Shape:
    name: str
    usual: int
    work: Callable[[ours.Client, int], None]


def messages(count: int) -> list[dict[str, str]]:
    return [{**turn_input(number)["messages"][0], "id": f"m{number}"} for number in range(count)]


def stream(client: ours.Client, graph: str, values: object, *modes: str) -> None:
    body = {"assistant_id": graph, "input": values, "if_not_exists": "create", "stream_mode": modes}
    status, events = client.attempt("POST", "/threads/t/runs/stream", json.dumps(body).encode())
    require(status == 200 and b"event: error" not in events, f"a stream gave {status}: {events[-300:]!r}")


def long_input(client: ours.Client, size: int) -> None:
    client.run("t", "chatbot", {"messages": messages(size)})
    client.post("/threads/t/history", {})


def edited_messages(client: ours.Client, size: int) -> None:
    first = messages(size)
    client.run("t", "echo", {"messages": first})
    client.run("t", "echo", {"messages": [{**message, "content": "edited"} for message in first[::-2]]})
    removals = [{"type": "remove", "id": message["id"], "content": ""} for message in first[::2]]
    client.run("t", "echo", {"messages": removals})


def long_message(client: ours.Client, size: int) -> None:
    client.run("t", "chatbot", {"messages": ["word " * (size // 5)]})


def turns(client: ours.Client, size: int) -> None:
    for number in range(size):
        stream(client, "echo", turn_input(number), "updates")


def wide_state(client: ours.Client, size: int) -> None:
    members = {f"key-{number}": {"number": number} for number in range(size)}
    for round_ in range(3):
        client.run("t", "collect", {"members": members | {"round": round_}, "elements": list(range(size))})


def growing_state(client: ours.Client, size: int) -> None:
    for number in range(size):
        stream(client, "collect", {"members": {f"key-{number}": number}, "elements": [number]}, "updates")


def steps(client: ours.Client, size: int) -> None:
    client.run("t", "loop", {"limit": size}, config={"recursion_limit": 2 * size})


def fan_out(client: ours.Client, size: int) -> None:
    client.run("t", "fan_out", {"items": list(range(size))})
    client.post("/threads/t/history", {})


def streamed_fan_out(client: ours.Client, size: int) -> None:
    stream(client, "fan_out", {"items": list(range(size))}, "updates", "values", "tasks")


def items(client: ours.Client, size: int) -> None:
    for first in range(0, size, CHUNK):
        puts = [
            {"op": "put", "namespace": ["notes"], "key": str(number), "value": turn_input(number)}
            for number in range(first, min(size, first + CHUNK))
        ]
        client.post("/respool/store/batch", {"operations": puts})
    for search in ({"filter": {"absent": 1}}, {"query": "the weather today"}):
        client.post("/store/items/search", {"namespace_prefix": ["notes"], **search})


def namespaces(client: ours.Client, size: int) -> None:
    puts = [{"op": "put", "namespace": ["users", str(n)], "key": "k", "value": {"n": n}} for n in range(size)]
    client.post("/respool/store/batch", {"operations": puts})
    client.post("/store/items/search", {"namespace_prefix": ["users"], "filter": {"n": 0}})


def wide_item(client: ours.Client, size: int) -> None:
    for round_ in range(2):
        value = {f"key-{number}": f"word{number + round_}" for number in range(size)}
        put = {"op": "put", "namespace": ["notes"], "key": "k", "value": value}
        client.post("/respool/store/batch", {"operations": [put]})


def facts(client: ours.Client, size: int) -> None:
    texts = [f"Errand {number} is about the garden" for number in range(size)]
    for first in range(0, size, CHUNK):
        add = {"messages": texts[first : first + CHUNK], "user_id": "u", "infer": False}
        client.post("/v3/memories/add/", add)
    client.post("/v3/memories/search/", {"query": "garden", "filters": {"user_id": "u"}})


SHAPES = [
    Shape("messages in an input", 2000, long_input),
    Shape("messages edited and removed", 2000, edited_messages),
    Shape("bytes in a message", 1_000_000, long_message),
    Shape("turns of a thread", 100, turns),
    Shape("members of a state", 5000, wide_state),
    Shape("runs that each add to a state", 200, growing_state),
    Shape("steps of a run", 2000, steps),
    Shape("tasks in a step", 2000, fan_out),
    Shape("streamed tasks in a step", 2000, streamed_fan_out),
    Shape("items in a namespace", 2000, items),
    Shape("namespaces in a batch", 1000, namespaces),
    Shape("members of an item", 5000, wide_item),
    Shape("facts of a user", 500, facts),
]


def cost(plan: Plan, model: Server, shape: Shape, size: int) -> tuple[float, float]:
    """CPU seconds, indexing included, and the megabytes by which a new server's peak rose."""
    server = serve(plan.new_folder(), "--graphs", ours.GRAPH_FILES, env=model_env(model))
    with server, ours.Client(server) as client:
        client.run("warm", "chatbot", turn_input(0))
        seconds, megabytes = machine.cpu_seconds(server.pid), machine.peak_megabytes(server.pid)
        shape.work(client, size)
        client.post("/threads/count", {})  # these two wait for the indexes
        client.post("/store/namespaces", {"limit": 1})
        rise = machine.peak_megabytes(server.pid) - megabytes
        return machine.cpu_seconds(server.pid) - seconds, max(LEAST_MEGABYTES, rise)


def compare(plan: Plan, model: Server, shape: Shape) -> list[Row]:
    usual = plan.size(shape.usual)
    pairs = [[cost(plan, model, shape, size) for size in (usual, 10 * usual)] for _ in range(plan.repeats)]
    return [
        Row(
            f"{figure} for {10 * usual:,} {shape.name} over {usual:,}",
            [large[index] / small[index] for small, large in pairs],
            target=at_most(MOST_GROWTH),
            note=f"{pairs[0][1][index]:.3g} {unit}.",
        )
        for index, (figure, unit) in enumerate([("CPU time", "s"), ("Memory", "MB")])
    ]


def run(plan: Plan) -> list[Row]:
    with simulate_model() as model:
        return [row for shape in SHAPES for row in compare(plan, model, shape)]
