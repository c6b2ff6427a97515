"""LangGraph's PostgresStore with pgvector, or RespoolStore, under many clients in two processes."""

import asyncio
import itertools
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass
from threading import Barrier
from typing import Any

import psycopg
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

from bench.items import DIMENSIONS, LIMIT, Call, Items, Vectors, as_list, query_vector, value
from bench.peer.load import PROCESSES
from respool import RespoolStore

_PICKS = 20_000


@dataclass(frozen=True)
class StoreSetup:
    asynchronous: bool
    stores: int  # in each process. An asynchronous store joins its clients' calls into batches.
    is_ours: bool = False

    def open(self, address: str) -> Any:
        kind: Any = (
            RespoolStore if self.is_ours else AsyncPostgresStore if self.asynchronous else PostgresStore
        )
        return kind.from_conn_string(address, index=_index(_embed_async if self.asynchronous else _embed))

    def __str__(self) -> str:
        if self.is_ours:
            return f"RespoolStore on {'asyncio' if self.asynchronous else 'threads'} in {PROCESSES} processes"
        kind = "AsyncPostgresStore" if self.asynchronous else "PostgresStore on threads"
        return f"{kind}, {PROCESSES * self.stores} connections in {PROCESSES} processes"


STORE_SETUPS = [StoreSetup(True, 1), StoreSetup(True, 4), StoreSetup(False, 4), StoreSetup(False, 32)]
OUR_SETUP = StoreSetup(True, 1, is_ours=True)


def vector_text(vector: Vectors) -> str:
    return json.dumps(as_list(vector))


def _embed(texts: list[str]) -> list[list[float]]:
    """The store takes vectors only from an embedder, so this one looks them up by number."""
    return [as_list(query_vector(int(text))) for text in texts]


async def _embed_async(texts: list[str]) -> list[list[float]]:
    return _embed(texts)


def _index(embed: object) -> Any:
    # Within one user's items an exact scan beats HNSW, which filters afterwards and slows every put.
    return {"dims": DIMENSIONS, "embed": embed, "fields": ["number"], "ann_index_config": {"kind": "flat"}}


def fill(address: str, items: Items, stored: Vectors) -> None:
    """Makes LangGraph's tables and loads them by COPY."""
    with PostgresStore.from_conn_string(address, index=_index(_embed)) as store:
        store.setup()
    places = [(".".join(items.namespace(number)), str(number)) for number in range(items.count)]
    with psycopg.connect(address, autocommit=True) as connection:
        with connection.cursor().copy("COPY store (prefix, key, value) FROM STDIN") as copy:
            for number, place in enumerate(places):
                copy.write_row((*place, json.dumps(value(number))))
        with connection.cursor().copy(
            "COPY store_vectors (prefix, key, field_name, embedding) FROM STDIN"
        ) as copy:
            for place, vector in zip(places, stored, strict=True):
                copy.write_row((*place, "number", vector_text(vector)))
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


def _perform(store: Any, items: Items, call: Call, number: int, is_async: bool = False) -> Any:
    """The reply, or its coroutine."""
    get, put, search = (
        (store.aget, store.aput, store.asearch) if is_async else (store.get, store.put, store.search)
    )
    namespace = items.namespace(number)
    if call is Call.GET:
        return get(namespace, str(number), refresh_ttl=False)
    if call.writes:
        return put(
            namespace, str(number), value(number, call), index=None if call is Call.PUT_VECTOR else False
        )
    choice = {"query": str(number)} if call is Call.NEAREST else {"filter": {"topic": value(number)["topic"]}}
    return search(namespace, limit=LIMIT, refresh_ttl=False, **choice)


def found(
    address: str, items: Items, call: Call, number: int, is_ours: bool = False
) -> list[tuple[str, Any]]:
    with StoreSetup(False, 1, is_ours).open(address) as store:
        reply = _perform(store, items, call, number)
    return [(item.key, item.value) for item in (reply if isinstance(reply, list) else [reply])]


@dataclass(frozen=True)
class StoreLoad:
    address: str
    items: Items
    call: Call
    setup: StoreSetup
    clients: int
    seconds: float


class Players:
    """The client processes, kept from one load to the next."""

    def __init__(self, pool: ProcessPoolExecutor, barrier: Barrier) -> None:
        self._pool = pool
        self._barrier = barrier

    def play(
        self, share: Callable[[Any, int, Barrier], tuple[int, float]], load: object
    ) -> tuple[int, float]:
        """Runs `share` in each process. Gives the calls of all, and the seconds of the slowest."""
        futures = [self._pool.submit(share, load, seed, self._barrier) for seed in range(PROCESSES)]
        counts, seconds = zip(*(future.result() for future in futures), strict=True)
        return sum(counts), max(seconds)

    def rate(self, load: StoreLoad) -> float:
        """For Respool, the time includes any indexing left over at the end."""
        calls, seconds = self.play(_play, load)
        return calls / seconds


@contextmanager
def players() -> Iterator[Players]:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(PROCESSES, context) as pool:
        yield Players(pool, manager.Barrier(PROCESSES, timeout=120))


class _Clock:
    """Deals out item numbers to one process's clients until the time is up."""

    def __init__(self, load: StoreLoad, process: int, barrier: Barrier) -> None:
        # Each client has items of its own: LangGraph's batches deadlock when two write the same ones.
        shares: list[list[int]] = [[] for _ in range(load.clients)]
        for number in load.items.picks(_PICKS):
            shares[number % load.clients].append(number)
        self._shares = shares[process::PROCESSES]
        barrier.wait()
        self._started = time.perf_counter()
        self._end = self._started + load.seconds

    def numbers(self) -> Iterator[int]:
        """For one client."""
        own = itertools.cycle(self._shares.pop())
        return itertools.takewhile(lambda _: time.perf_counter() < self._end, own)

    def elapsed(self) -> float:
        return time.perf_counter() - self._started


def _play(load: StoreLoad, process: int, barrier: Barrier) -> tuple[int, float]:
    """The calls that this process made, and the seconds that they took."""
    if load.setup.asynchronous:
        return asyncio.run(_on_asyncio(load, process, barrier))
    return _on_threads(load, process, barrier)


def _on_threads(load: StoreLoad, process: int, barrier: Barrier) -> tuple[int, float]:
    def client(store: PostgresStore) -> int:
        calls = 0
        for number in clock.numbers():
            _perform(store, load.items, load.call, number)
            calls += 1
        return calls

    clients = load.clients // PROCESSES
    with ExitStack() as stack, ThreadPoolExecutor(clients) as pool:
        stores = [stack.enter_context(load.setup.open(load.address)) for _ in range(load.setup.stores)]
        for store in stores:
            _perform(store, load.items, load.call, 0)
        clock = _Clock(load, process, barrier)
        return sum(pool.map(client, itertools.islice(itertools.cycle(stores), clients))), clock.elapsed()


async def _on_asyncio(load: StoreLoad, process: int, barrier: Barrier) -> tuple[int, float]:
    async def client(store: AsyncPostgresStore) -> int:
        calls = 0
        for number in clock.numbers():
            await _perform(store, load.items, load.call, number, True)
            calls += 1
        return calls

    async with AsyncExitStack() as stack:
        stores = [
            await stack.enter_async_context(load.setup.open(load.address)) for _ in range(load.setup.stores)
        ]
        for store in stores:
            await _perform(store, load.items, load.call, 0, True)
        clock = _Clock(load, process, barrier)
        chosen = itertools.islice(itertools.cycle(stores), load.clients // PROCESSES)
        calls = sum(await asyncio.gather(*map(client, chosen)))
        if load.setup.is_ours:
            await stores[0].aget(("users",), "none")  # a read waits for the index
        return calls, clock.elapsed()
