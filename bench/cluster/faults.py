"""Breaks three nodes under load, checks what its clients were told, and times the return of service."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from psycopg.conninfo import make_conninfo

from bench.cluster.cable import Cable
from bench.cluster.clients import TURN_MARK, Clients
from bench.plan import Plan, require
from bench.report import Row, at_most
from tools.cluster import Cluster, node
from tools.postgres import Postgres
from tools.servers import Server

PATIENCE_SECONDS = 60
_DRAINING = {"RESPOOL__DRAIN_SECONDS": "30"}


@dataclass
class Site:
    postgres: Postgres
    cluster: Cluster
    cables: list[Cable]


@dataclass
class Trial:
    site: Site
    clients: Clients
    number: int

    @property
    def victim(self) -> Server:
        return self.site.cluster.nodes[self.number % 3]

    def await_service(self, since: float) -> float:
        """The seconds from `since` until every thread and namespace had taken a new write."""
        while (served := self.clients.served_again(since)) is None:
            require(
                time.monotonic() - since < PATIENCE_SECONDS, f"no service\n{self.site.cluster.log()[-4000:]}"
            )
            time.sleep(0.05)
        return served - since


def kill_a_node(trial: Trial) -> float:
    trial.victim.kill()
    seconds = trial.await_service(time.monotonic())
    trial.victim.start()
    return seconds


def freeze_a_node(trial: Trial) -> float:
    """Service returns only once its lease has run out."""
    os.kill(trial.victim.pid, signal.SIGSTOP)
    try:
        return trial.await_service(time.monotonic())
    finally:
        os.kill(trial.victim.pid, signal.SIGCONT)


def cut_a_node_off(trial: Trial) -> float:
    cable = trial.site.cables[trial.number % 3]
    since = time.monotonic()
    cable.cut_before(TURN_MARK)
    while cable.trigger and time.monotonic() - since < PATIENCE_SECONDS:
        time.sleep(0.001)
    require(not cable.is_whole.is_set(), "the node wrote nothing")
    try:
        # Until its lease ends, the node still answers reads. It can acknowledge no write.
        return trial.await_service(time.monotonic())
    finally:
        cable.mend()


def restart_postgres(trial: Trial) -> float:
    since = time.monotonic()
    trial.site.postgres.restart("immediate" if trial.number % 2 == 0 else "fast")
    restarted = time.monotonic()
    return restarted - since + trial.await_service(restarted)


def roll_all_nodes(trial: Trial) -> float:
    """The worst of the three."""
    seconds = []
    for server in trial.site.cluster.nodes:
        since = time.monotonic()
        server.restart()
        seconds.append(trial.await_service(since))
        trial.site.cluster.await_settled()
    return max(seconds)


FAULTS: dict[str, Callable[[Trial], float]] = {
    "a node is killed": kill_a_node,
    "a node is frozen": freeze_a_node,
    "a node is cut off": cut_a_node_off,
    "PostgreSQL restarts": restart_postgres,
    "all nodes are rolled": roll_all_nodes,
}


@contextmanager
def new_site(plan: Plan) -> Iterator[Site]:
    with ExitStack() as running:
        postgres = running.enter_context(Postgres(plan.new_folder()))
        cables = [running.enter_context(Cable(plan.new_folder(), postgres.folder)) for _ in range(3)]
        nodes = [
            node(make_conninfo(postgres.address(), host=str(cable.folder)), plan.new_folder(), env=_DRAINING)
            for cable in cables
        ]
        yield Site(postgres, running.enter_context(Cluster(postgres.address(), nodes)), cables)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    violations: list[str]
    acknowledged: int


def try_fault(site: Site, fault: str, number: int) -> Outcome:
    with Clients(site.cluster.nodes, seed=number) as clients:
        trial = Trial(site, clients, number)
        trial.await_service(time.monotonic())
        seconds = FAULTS[fault](trial)
        site.cluster.await_settled()
        time.sleep(1)  # of load on the mended cluster
    acknowledged = sum(each.is_acknowledged for each in clients.history)
    return Outcome(seconds, list(clients.violations()), acknowledged)


def _try_often(plan: Plan, fault: str) -> Row:
    tries = 1 if plan.quick else 20
    print(f"  {tries} times: {fault}", file=sys.stderr)
    with new_site(plan) as site:
        outcomes = [try_fault(site, fault, number) for number in range(tries)]
    found = [violation for outcome in outcomes for violation in outcome.violations]
    require(not found, f"when {fault}: {found[:10]}")
    return Row(
        f"Longest wait for service when {fault}, s",
        [max(outcome.seconds for outcome in outcomes)],
        target=at_most(10),
        note=f"{tries} times, with {sum(outcome.acknowledged for outcome in outcomes):,} answers checked.",
    )


def run(plan: Plan) -> list[Row]:
    return [_try_often(plan, fault) for fault in FAULTS]
