"""Calls a second to the store at 64 clients, with 1,000 items a user among 100,000."""

from dataclasses import replace

from bench import our_store
from bench.items import Call, Items, Vectors
from bench.ours import Client
from bench.peer import store as peer_store
from bench.peer.postgres import NO_PGVECTOR, postgres, with_pgvector
from bench.plan import Plan
from bench.report import Row, ratio_at_least
from tools.servers import Server, serve

CLIENTS = 64
ITEMS_PER_USER = 1000
SECONDS = 2
TRIAL_MILLISECONDS = 1000
MOST_REPEATS = 3
DISTINCT_REQUESTS = 20_000
CHECKED_REPLIES = 20

Rates = dict[Call, list[float]]


def run(plan: Plan) -> list[Row]:
    items = Items(plan.size(100_000), ITEMS_PER_USER)
    stored = items.vectors()
    ours, batched = measure_ours(plan, items, stored)
    python = measure_python(plan, items, stored)
    peer, notes = measure_peer(plan, items, stored)
    rows = [
        Row(
            f"{call.value} a second, {CLIENTS} clients",
            ours[call],
            peer.get(call, ()),
            ratio_at_least(3 if call.writes else 5),
            f"Respool's client is wrk over HTTP; {notes.get(call, NO_PGVECTOR)}",
        )
        for call in Call
    ]
    rows += [
        Row(
            f"{call.value} a second from Python, {CLIENTS} clients",
            python[call],
            peer.get(call, ()),
            ratio_at_least(2),
            f"The peer's own client code, with {peer_store.OUR_SETUP}.",
        )
        for call in Call
    ]
    note = f"{CLIENTS} puts in flight as two batches, which is how LangGraph's store sends them."
    return [*rows, Row("Puts a second, in batches", batched, peer.get(Call.PUT, ()), note=note)]


def measure_ours(plan: Plan, items: Items, stored: Vectors) -> tuple[Rates, list[float]]:
    rates = {}
    picks = items.picks(plan.size(DISTINCT_REQUESTS))
    file = plan.new_folder() / "requests"
    with serve(plan.new_folder()) as server:
        our_store.fill(server, items, stored)
        for call in Call:
            our_store.write_requests(file, [our_store.request(items, call, number) for number in picks])
            rates[call] = [
                our_store.rate(server, file, CLIENTS, plan.seconds(SECONDS)) for _ in range(repeats(plan))
            ]
            with Client(server) as client:
                # wrk builds a request or two that it never sends, so the first few are passed over.
                for number in picks[CHECKED_REPLIES : 2 * CHECKED_REPLIES]:
                    reply = client.request(*our_store.request(items, read_after(call), number))
                    items.check(stored, call, number, our_store.found_in(reply))
        return rates, batched_puts(plan, server, items, picks)


def batched_puts(plan: Plan, server: Server, items: Items, picks: list[int]) -> list[float]:
    size = CLIENTS // 2
    file = plan.new_folder() / "requests"
    groups = [picks[first : first + size] for first in range(0, len(picks) - size + 1, size)]
    our_store.write_requests(file, [our_store.batch_of_puts(items, group) for group in groups])
    return [size * our_store.rate(server, file, 2, plan.seconds(SECONDS)) for _ in range(repeats(plan))]


def measure_python(plan: Plan, items: Items, stored: Vectors) -> Rates:
    rates: Rates = {}
    with serve(plan.new_folder()) as server, peer_store.players() as players:
        our_store.fill(server, items, stored)
        for call in Call:
            load = peer_store.StoreLoad(
                server.url, items, call, peer_store.OUR_SETUP, CLIENTS, plan.seconds(SECONDS)
            )
            rates[call] = [players.rate(load) for _ in range(repeats(plan))]
            for number in items.picks(CHECKED_REPLIES):
                found = peer_store.found(server.url, items, read_after(call), number, is_ours=True)
                items.check(stored, call, number, found)
    return rates


def measure_peer(plan: Plan, items: Items, stored: Vectors) -> tuple[Rates, dict[Call, str]]:
    """Tries each set-up for each call, then repeats the best."""
    rates: Rates = {}
    notes: dict[Call, str] = {}
    programs = with_pgvector(plan)
    if programs is None:
        return rates, notes
    with postgres(plan, programs) as address, peer_store.players() as players:
        peer_store.fill(address, items, stored)
        for call in Call:
            trials = [
                peer_store.StoreLoad(
                    address, items, call, setup, CLIENTS, plan.size(TRIAL_MILLISECONDS) / 1000
                )
                for setup in peer_store.STORE_SETUPS
            ]
            best = replace(max(trials, key=players.rate), seconds=plan.seconds(SECONDS))
            rates[call] = [players.rate(best) for _ in range(repeats(plan))]
            notes[call] = f"LangGraph's is the fastest of {len(trials)}: {best.setup}."
            for number in items.picks(CHECKED_REPLIES):
                items.check(stored, call, number, peer_store.found(address, items, read_after(call), number))
    return rates, notes


def repeats(plan: Plan) -> int:
    return min(plan.repeats, MOST_REPEATS)


def read_after(call: Call) -> Call:
    """The call whose reply shows whether `call` works."""
    return Call.GET if call.writes else call
