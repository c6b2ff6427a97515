"""One namespace of 100,000: vector search beside pgvector's HNSW, a restart, and reads of the past."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import psycopg

from bench import our_store
from bench.items import LIMIT, QUERIES, Call, Items, Vectors, query_vector
from bench.ours import Client
from bench.peer import store as peer_store
from bench.peer.postgres import NO_PGVECTOR, postgres, with_pgvector
from bench.plan import Plan, require
from bench.report import Row, at_least, at_most, ratio_at_most
from respool.connection import Connection
from tools.servers import Server, serve

RECALL = 0.95
EF_SEARCH = [10, 15, 20, 30, 40, 60, 80, 120, 160, 240, 400, 1000]
FEW_VERSIONS = 1000
VERSIONS_PER_BATCH = 100
AS_OF_READS = 1000

# Quicker than PostgresStore's own query, which asks the index for twice as many and sorts them again.
NEAREST_SQL = f"""
SELECT key, value
FROM (SELECT prefix, key FROM store_vectors ORDER BY embedding <=> %s::vector LIMIT {LIMIT}) AS nearest
JOIN store USING (prefix, key)
"""


@dataclass(frozen=True)
class Pass:
    """One search for each query vector."""

    milliseconds: float  # the median
    recall: float


def run(plan: Plan) -> list[Row]:
    items = Items(plan.size(100_000), per_user=plan.size(100_000))
    stored = items.vectors()
    truths = [items.nearest(stored, number) for number in range(QUERIES)]
    with serve(plan.new_folder()) as server:
        our_store.fill(server, items, stored)
        ours = our_passes(plan, server, items, truths)
        restarts = restart_rows(plan, server, items, stored)
    peer, note = peer_passes(plan, items, stored, truths)
    return [
        Row(
            f"Vector search among {items.count:,}, ms",
            [one.milliseconds for one in ours],
            [one.milliseconds for one in peer],
            ratio_at_most(0.5),
            f"one client. Respool's is the Python package's connection; {note}",
        ),
        Row(
            f"Its recall@{LIMIT}",
            [one.recall for one in ours],
            [one.recall for one in peer],
            at_least(RECALL),
        ),
        *restarts,
        as_of_row(plan),
    ]


def timed(call: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    """The milliseconds that a call takes, and its result."""
    started = time.perf_counter()
    result = call(*arguments)
    return 1000 * (time.perf_counter() - started), result


def one_pass(search: Callable[[int], set[str]], truths: list[set[str]]) -> Pass:
    times, found = zip(*(timed(search, number) for number in range(len(truths))), strict=True)
    hits = sum(len(keys & truth) for keys, truth in zip(found, truths, strict=True))
    return Pass(statistics.median(times), hits / (LIMIT * len(truths)))


def our_passes(plan: Plan, server: Server, items: Items, truths: list[set[str]]) -> list[Pass]:
    requests = [our_store.request(items, Call.NEAREST, number) for number in range(QUERIES)]
    with Connection(server.url) as client:

        def search(number: int) -> set[str]:
            return {item["key"] for item in client.request(*requests[number])["items"]}

        return [one_pass(search, truths) for _ in range(1 + plan.repeats)][1:]  # the first warms up


def peer_passes(plan: Plan, items: Items, stored: Vectors, truths: list[set[str]]) -> tuple[list[Pass], str]:
    """At the lowest ef_search that reaches the recall."""
    programs = with_pgvector(plan)
    if programs is None:
        return [], NO_PGVECTOR
    texts = [peer_store.vector_text(query_vector(number)) for number in range(QUERIES)]
    with postgres(plan, programs) as address, psycopg.connect(address, autocommit=True) as connection:
        peer_store.fill(address, items, stored)
        connection.execute("SET maintenance_work_mem = '1GB'")
        connection.execute("CREATE INDEX ON store_vectors USING hnsw (embedding vector_cosine_ops)")
        connection.execute("SET enable_seqscan = off")

        def search(number: int) -> set[str]:
            return {key for key, _ in connection.execute(NEAREST_SQL, [texts[number]], prepare=True)}

        for ef_search in EF_SEARCH:
            connection.execute(f"SET hnsw.ef_search = {ef_search}")
            if one_pass(search, truths).recall >= RECALL:
                break
        passes = [one_pass(search, truths) for _ in range(plan.repeats)]
    return (
        passes,
        f"the peer's is psycopg with one prepared query on LangGraph's tables, ef_search {ef_search}.",
    )


def restart_rows(plan: Plan, server: Server, items: Items, stored: Vectors) -> list[Row]:
    times: dict[Call, list[float]] = {Call.GET: [], Call.NEAREST: []}
    for number in items.picks(plan.repeats):
        server.restart()
        with Client(server) as client:
            replies = {}
            for call, milliseconds in times.items():
                taken, replies[call] = timed(client.request, *our_store.request(items, call, number))
                milliseconds.append(taken)
        items.check(stored, Call.GET, number, our_store.found_in(replies[Call.GET]))
        hits = items.nearest(stored, number) & {key for key, _ in our_store.found_in(replies[Call.NEAREST])}
        require(len(hits) >= LIMIT // 2, f"after a restart a search found {len(hits)} of the nearest {LIMIT}")
    note = "the files are in the page cache."
    return [
        Row("First get after a restart, ms", times[Call.GET], target=at_most(50), note=note),
        Row("First vector search after a restart, ms", times[Call.NEAREST], target=at_most(50)),
    ]


def as_of_row(plan: Plan) -> Row:
    many = plan.size(100_000)
    with serve(plan.new_folder()) as server, Client(server) as client:
        moments = {versions: write_versions(client, versions) for versions in (FEW_VERSIONS, many)}
        rounds = [
            [as_of_milliseconds(client, versions, moments[versions]) for versions in (FEW_VERSIONS, many)]
            for _ in range(plan.repeats)
        ]
    return Row(
        f"As-of read, time with {many:,} versions over {FEW_VERSIONS:,}",
        [with_many / with_few for with_few, with_many in rounds],
        target=at_most(1.2),
        note=f"a read among the {many:,} took {rounds[-1][1]:.2f} ms. The target's 0.2 allows for noise.",
    )


def write_versions(client: Client, versions: int) -> list[str]:
    """Rewrites one item, in a namespace named for `versions`. Returns a time after each batch."""
    item = {"op": "put", "namespace": [str(versions)], "key": "k", "index": False}
    moments = []
    for batch in range(versions // VERSIONS_PER_BATCH):
        puts = [{**item, "value": {"batch": batch}}] * VERSIONS_PER_BATCH
        client.post("/respool/store/batch", {"operations": puts})
        moments.append(datetime.now(UTC).isoformat())
    return moments


def as_of_milliseconds(client: Client, versions: int, moments: list[str]) -> float:
    times = []
    for read in range(AS_OF_READS):
        batch = read * len(moments) // AS_OF_READS
        taken, item = timed(
            client.get, f"/store/items?namespace={versions}&key=k&as_of={quote(moments[batch])}"
        )
        require(
            item["version"] == (batch + 1) * VERSIONS_PER_BATCH, f"a read as of batch {batch} gave {item}"
        )
        times.append(taken)
    return statistics.median(times)
