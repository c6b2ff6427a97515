"""Makes random graphs as JSON, which spec_server.cpp and reference.py both build.

A node or router has a list of cases. It takes a checksum of all that it sees, picks a case by it, and
puts it in place of "$number" and "$text". So one wrong value anywhere changes everything after it.
Nodes stand in a row: edges and Sends lead forward, and only cases lead back. The first case never does,
and is always picked once the state has grown, which keeps loops around subgraphs from exploding.
"""

from random import Random

START = "__start__"
END = "__end__"
# Sorted by code point, by case, by number or as declared, these come in four different orders.
NODE_NAMES = ["B", "a", "a10", "a2", "a_b", "Z", "m", "z", "é"]
CHANNELS = {
    "log": "append",
    "last": "last_value",
    "flash": "ephemeral",
    "messages": "messages",
    "total": "sum",
    "table": "merge",
    "mixed": "custom",
    "unset": "custom_unset",
    "notes": "append",
}
TAKE_ONE_WRITE = ("last_value", "ephemeral")


def chance(rng: Random, odds: float) -> bool:
    return rng.random() < odds


def some(rng: Random, items, odds: float) -> list:
    return [item for item in items if chance(rng, odds)]


def message(rng: Random) -> dict:
    return {"id": f"m{rng.randrange(4)}", "type": rng.choice(["human", "ai"]), "content": "$text"}


def removal(message_id: str) -> dict:
    return {"id": message_id, "type": "remove", "content": ""}


def messages(rng: Random) -> list:
    first, second = message(rng), message(rng)
    weighted = [
        ([first], 10),
        ([first, second], 5),
        ([first, removal(first["id"])], 3),
        ([first, removal(first["id"]), second], 3),
        ([first, removal("__remove_all__"), second], 2),
        ([removal(first["id"])], 0.5),
    ]
    return rng.choices(*zip(*weighted, strict=True))[0]


def write(rng: Random, kind: str):
    if kind == "messages":
        return {"__overwrite__": [message(rng)]} if chance(rng, 0.05) else messages(rng)
    if kind in TAKE_ONE_WRITE:
        return rng.choice(["$number", "$text", ["$number"], {"k": "$number"}, None])
    value = {"append": ["$number"], "merge": {rng.choice("uvw"): "$number"}}.get(kind, "$number")
    # LangGraph stores the first write to a channel with no initial value as it is, wrapper and all.
    return {"__overwrite__": value} if kind != "custom_unset" and chance(rng, 0.05) else value


def update(rng: Random, channels: dict) -> dict:
    odds = {name: 0.1 if kind in TAKE_ONE_WRITE else 0.3 for name, kind in channels.items()} | {"log": 0.75}
    return {name: write(rng, kind) for name, kind in channels.items() if chance(rng, odds[name])}


def send(rng: Random, node: str) -> dict:
    return {"node": node, "input": {"sent": True, "log": ["$number", rng.randrange(100)]}}


class GraphMaker:
    def __init__(self, rng: Random, parent: "GraphMaker | None" = None):
        self.rng = rng
        self.parent = parent
        self.depth = parent.depth + 1 if parent else 0
        self.names = rng.sample(NODE_NAMES, rng.randint(1, 3) if parent else rng.randint(2, 6))
        # Seldom both, since the two runtimes differ when a deferred node meets Sends.
        self.defers, self.sends = rng.choices([(True, False), (False, True), (True, True)], [4, 5, 1])[0]
        self.channels = {name: kind for name, kind in CHANNELS.items() if name == "log" or chance(rng, 0.55)}
        self.private = some(rng, [name for name in self.channels if name != "log"], 0.15)
        self.shared = [name for name in self.channels if name not in self.private]

    def graph(self, name: str) -> dict:
        rng = self.rng
        nodes = [self.node(place) for place in range(len(self.names))]
        nodes[0]["reads"] += [name for name in self.private if name not in nodes[0]["reads"]]
        start = {"name": START, "reads": self.shared}
        return {
            "name": name,
            "depth": self.depth,
            "row": self.names,
            "channels": self.channels,
            "private": self.private,
            "input": self.schema(),
            # LangGraph's output can hold an ephemeral value that has already left its state.
            "output": [name for name in self.schema() if self.channels[name] != "ephemeral"],
            "routers": [
                self.router(place, node)
                for place, node in enumerate([start, *nodes], -1)
                if chance(rng, 0.25)
            ],
            "nodes": rng.sample(nodes, len(nodes)),
            "edges": self.edges(),
            "barriers": self.barriers(),
            "interrupt_before": some(rng, self.names, 0.05),
            "interrupt_after": some(rng, self.names, 0.05),
        }

    def schema(self) -> list:
        keeps = 0.5 if chance(self.rng, 0.3) else 1
        return [name for name in self.shared if name == "log" or chance(self.rng, keeps)]

    def node(self, place: int) -> dict:
        rng = self.rng
        node = {
            "name": self.names[place],
            "reads": self.schema() + some(rng, self.private, 0.5),
            "defer": self.defers and chance(rng, 0.25),
            "quick": chance(rng, 0.5),
        }
        if self.depth < 2 and chance(rng, 0.15):
            return node | {"subgraph": GraphMaker(rng, self).graph(node["name"])}
        return node | {
            "salt": rng.randrange(1000),
            "counts_steps": chance(rng, 0.2),
            "questions": rng.choices([0, 1, 2], [80, 15, 5])[0],
            "fails": chance(rng, 0.15),
            "cases": [self.command(place, may_loop=case > 0) for case in range(rng.randint(1, 3))],
        }

    def command(self, place: int, may_loop: bool) -> dict:
        rng = self.rng
        if self.parent and may_loop and chance(rng, 0.25):
            goto = some(rng, self.parent.names, 0.2)
            return {"update": update(rng, self.parent.channels), "goto": goto, "to_parent": True}
        goto = self.targets(place, may_loop) if chance(rng, 0.25) else []
        return {"update": update(rng, self.channels), "goto": goto, "to_parent": False}

    def targets(self, place: int, may_loop: bool) -> list:
        rng = self.rng
        later = self.names[place + 1 :]
        if self.sends and later and chance(rng, 0.5):
            return [send(rng, rng.choice(later)) for _ in range(rng.randint(1, 3))]
        choices = [*(self.names if may_loop else later), END]
        return [rng.choice(choices) for _ in range(rng.randint(1, 2))]

    def router(self, place: int, node: dict) -> dict:
        # LangGraph finds a bad write before the step ends only if a router reads its channel.
        if "messages" in self.channels and "messages" not in node["reads"] and node["name"] != START:
            node["reads"].append("messages")
        return {
            "from": node["name"],
            "salt": self.rng.randrange(1000),
            "reads": node["reads"],
            "cases": [self.targets(place, may_loop=case > 0) for case in range(self.rng.randint(1, 3))],
        }

    def edges(self) -> list:
        edges = []
        for place, name in enumerate(self.names):
            count = self.rng.choices([0, 1, 2], [15, 65, 20])[0] if place else 1
            sources = self.rng.sample([START, *self.names[:place]], count)
            edges += [{"from": source, "to": name} for source in sources]
        return edges + [{"from": name, "to": END} for name in some(self.rng, self.names, 0.1)]

    def barriers(self) -> list:
        return [
            {"from": self.rng.sample(self.names[:place], self.rng.randint(2, min(place, 3))), "to": name}
            for place, name in enumerate(self.names)
            if place >= 2 and chance(self.rng, 0.25)
        ]


def make_graph(seed: int) -> dict:
    return GraphMaker(Random(seed)).graph(f"graph-{seed}")
