"""How much slower turn 1,000 of a thread is than turn 10, both streamed as updates."""

import json
import statistics
from collections import defaultdict

from bench import ours
from bench.peer.long_thread import CHANNELS, on_postgres
from bench.plan import Plan, require
from bench.report import Row, at_most
from tools.servers import serve


def early(milliseconds: list[float]) -> float:
    return statistics.median(milliseconds[5:15])


def late(milliseconds: list[float]) -> float:
    return statistics.median(milliseconds[-10:])


def play_threads(plan: Plan, turns: int) -> list[list[float]]:
    """The time of each turn of several threads, played one after another."""
    acks = plan.new_folder() / "acks.jsonl"
    count = 3 * plan.repeats
    with serve(plan.new_folder()) as server:
        ours.load(server, 1, count * turns, "--stream", "updates", "--acks", acks, turns_per_thread=turns)
    threads = defaultdict(list)
    for ack in map(json.loads, acks.read_text().splitlines()):
        threads[ack["thread_id"]].append(ack["ms"])
    require([len(times) for times in threads.values()] == [turns] * count, f"{acks} lacks some turns")
    return list(threads.values())


def run(plan: Plan) -> list[Row]:
    turns = plan.size(1000)
    threads = play_threads(plan, turns)
    peers = {channel: on_postgres(plan, channel, turns).turn_milliseconds for channel in CHANNELS}
    channel = min(peers, key=lambda name: late(peers[name]))
    peer = peers[channel]
    return [
        Row("Turn 10 of a thread, ms", list(map(early, threads)), [early(peer)]),
        Row(f"Turn {turns:,} of a thread, ms", list(map(late, threads)), [late(peer)]),
        Row(
            f"Turn {turns:,} over turn 10",
            [late(times) / early(times) for times in threads],
            [late(peer) / early(peer)],
            at_most(1.5),
            f"medians of turns 6 to 15 and of the last ten, on {len(threads)} threads. "
            f"LangGraph plays one, on PostgreSQL, and is faster at the end with its {channel}.",
        ),
    ]
