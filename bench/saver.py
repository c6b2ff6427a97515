"""One Python graph in one process, at default durability, with RespoolSaver and with LangGraph's savers."""

import statistics
from collections.abc import Callable, Sequence

from bench import machine
from bench.peer import graphs
from bench.peer.load import Load, play_here
from bench.peer.long_thread import CHANNELS, on_postgres, on_sqlite, play_thread
from bench.peer.other_savers import FreeSaver
from bench.peer.postgres import postgres
from bench.peer.setups import SETUPS, Setup
from bench.plan import Plan
from bench.report import Row, ratio_at_least, ratio_at_most
from respool import RespoolSaver
from tools.servers import serve

_LAST_TURNS = 21  # whose median stands for the last
_ROUNDS = 3


def run(plan: Plan) -> list[Row]:
    return [*rates(plan, 64, max(2, plan.size(6)), 3), *rates(plan, 1, plan.size(200), 1.5)]


def rates(plan: Plan, users: int, turns: int, target: float) -> list[Row]:
    """Each saver runs in its own fastest set-up. They take turns, so that a slow spell meets them all."""

    def rate_in(address: str) -> Callable[[Setup], float]:
        return lambda setup: play_here(Load(graphs.echo, setup, users, turns), address).turns_per_second

    def both_ways(saver: str) -> list[Setup]:
        return [Setup(asynchronous, pipeline=False, saver=saver) for asynchronous in (False, True)]

    with postgres(plan) as database, serve(plan.new_folder()) as server:
        sides: list[tuple[Sequence[Setup], Callable[[Setup], float]]] = [
            (both_ways("RespoolSaver"), rate_in(server.url)),
            (SETUPS, rate_in(database)),
            (both_ways("one PostgresSaver"), rate_in(database)),
            (both_ways("SqliteSaver"), rate_in(str(plan.new_folder() / "checkpoints.sqlite"))),
            (both_ways("FreeSaver"), rate_in("")),
        ]
        best = [(max(setups, key=rate), rate) for setups, rate in sides]
        rounds = [[rate(setup) for setup, rate in best] for _ in range(min(plan.repeats, _ROUNDS))]
    ours, on_postgresql, on_one_connection, on_sqlite_file, ceiling = zip(*rounds, strict=True)
    label = f"Python graph, turns a second, {users} at a time"
    note = f"RespoolSaver was fastest on {best[0][0]}, and PostgresSaver on {best[1][0]}."
    return [
        Row(f"{label}; PostgresSaver", ours, on_postgresql, ratio_at_least(target), note),
        Row(f"{label}; one PostgresSaver for all, as its documentation has it", ours, on_one_connection),
        Row(f"{label}; SqliteSaver", ours, on_sqlite_file),
        Row(f"{label}; the ceiling, a saver that costs nothing, over PostgresSaver", ceiling, on_postgresql),
    ]


def run_long(plan: Plan) -> list[Row]:
    """Respool is given the ordinary message list, and LangGraph also DeltaChannel."""
    turns = plan.size(500)
    folder = plan.new_folder()
    with serve(folder) as server, RespoolSaver(server.url) as saver:
        ours = _at_end(play_thread(saver, "default channel", turns))
    size = [machine.folder_megabytes(folder)]
    ceiling = _at_end(play_thread(FreeSaver(), "default channel", turns))
    rows = [Row(f"Python graph, ms for turn {turns}; a saver that costs nothing", ceiling)]
    for channel in CHANNELS:
        for database, play in (("PostgreSQL", on_postgres), ("SQLite", on_sqlite)):
            peer, name = play(plan, channel, turns), f"{channel} on {database}"
            time_target = ratio_at_most(0.5) if database == "PostgreSQL" else None
            size_target = ratio_at_most(1) if channel == "DeltaChannel" else None
            rows += [
                Row(
                    f"Python graph, ms for turn {turns}; {name}",
                    ours,
                    _at_end(peer.turn_milliseconds),
                    time_target,
                ),
                Row(f"Python graph, MB after {turns} turns; {name}", size, [peer.megabytes], size_target),
            ]
    return rows


def _at_end(milliseconds: list[float]) -> list[float]:
    return [statistics.median(milliseconds[-_LAST_TURNS:])]
