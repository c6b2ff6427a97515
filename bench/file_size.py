"""Disk used by one thread of 1,000 turns of `echo`, with the same natural text on both sides."""

from bench import machine, ours
from bench.peer.long_thread import CHANNELS, on_postgres, on_sqlite
from bench.plan import Plan, require
from bench.report import Row, ratio_at_most
from bench.text import turn_input
from tools.servers import serve


def our_megabytes(plan: Plan, turns: int) -> float:
    """Every file in the data folder after a clean stop, with no compaction."""
    folder = plan.new_folder()
    with serve(folder) as server, ours.Client(server) as client:
        for turn in range(turns):
            state = client.run("long", "echo", turn_input(turn))
    require(
        len(state["messages"]) == 2 * turns, f"{len(state['messages'])} of {2 * turns} messages were kept"
    )
    return machine.folder_megabytes(folder)


def run(plan: Plan) -> list[Row]:
    turns = plan.size(1000)
    sizes = [our_megabytes(plan, turns) for _ in range(plan.repeats)]
    return [
        Row(
            f"MB after {turns:,} turns; {channel} on {database}",
            sizes,
            [play(plan, channel, turns).megabytes],
            ratio_at_most(0.5) if channel == "DeltaChannel" else None,
        )
        for channel in CHANNELS
        for database, play in (("PostgreSQL", on_postgres), ("SQLite", on_sqlite))
    ]
