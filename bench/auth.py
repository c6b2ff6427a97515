"""What checking a key or a token costs a run of `echo`, beside a server that checks nothing."""

import json
import subprocess
import time
from contextlib import ExitStack

import jwt

from bench import our_store
from bench.plan import Plan
from bench.report import Row, ratio_at_least
from bench.text import turn_input
from tools.servers import Server, clean_env, respool_binary, serve

CLIENTS = 64
SECONDS = 1
ROUNDS_PER_REPEAT = 6
SECRET = "a-secret-for-the-benchmarks-tokens"
LOCKED = {"RESPOOL_API_KEY": "admin", "TOKEN_SECRET": SECRET}
SETTINGS = '[tokens]\nsecret_env = "TOKEN_SECRET"\n[limits]\nrequests_per_second = 1000000\n'


def new_key(server: Server) -> str:
    command = [str(respool_binary()), "keys", "create", "bench", "--json", "--url", server.url]
    return str(json.loads(subprocess.check_output(command, env=clean_env(LOCKED)))["key"])


def run(plan: Plan) -> list[Row]:
    requests, settings = plan.new_folder() / "requests", plan.new_folder() / "respool.toml"
    body = our_store.encoded({"assistant_id": "echo", "input": turn_input(0)})
    our_store.write_requests(requests, [("POST", "/runs/wait", body)])
    settings.write_text(SETTINGS)
    tokens = [jwt.encode({"sub": f"user-{n}", "exp": time.time() + 3600}, SECRET) for n in range(CLIENTS)]

    with ExitStack() as running:
        opened = running.enter_context(serve(plan.new_folder()))
        for_key, for_tokens = (
            running.enter_context(serve(plan.new_folder(), "--config", settings, env=LOCKED))
            for _ in range(2)
        )
        sides = [(opened, []), (for_key, [new_key(for_key)]), (for_tokens, tokens)]
        # In turns, and each first as often, so that a change in the machine's speed falls on all.
        rates: list[list[float]] = [[] for _ in sides]
        for first in range(len(sides) if plan.quick else ROUNDS_PER_REPEAT * plan.repeats):
            for turn in range(first, first + len(sides)):
                server, credentials = sides[turn % len(sides)]
                rates[turn % len(sides)].append(
                    our_store.rate(server, requests, CLIENTS, SECONDS, *credentials)
                )
    unchecked, with_key, with_tokens = rates
    note = "the peer here is Respool with no key."
    return [
        Row("Runs a second with a stored key", with_key, unchecked, ratio_at_least(0.95), note),
        Row(f"Runs a second with {CLIENTS} users' tokens", with_tokens, unchecked, ratio_at_least(0.95)),
    ]
