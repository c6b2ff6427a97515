"""Scores fact memory beside the mem0ai library, with the model named in the environment."""

import argparse
import json
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.peer.mem0_library import open_library
from bench.plan import require
from bench.quality.scoring import Case, read_cases
from bench.report import grid
from tools.servers import Server, serve, simulate_model

MODEL_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "RESPOOL_MODEL")


@dataclass(frozen=True)
class Outcome:
    case: Case
    memories: list[str]
    error: str = ""  # that the add raised

    @property
    def has_passed(self) -> bool:
        return not self.case.faults(self.memories)


@contextmanager
def respool(folder: Path, embedder: Server, parameters: dict[str, int]) -> Iterator[Any]:
    """Respool, through Mem0's client."""
    from mem0 import MemoryClient  # type: ignore[import-untyped,unused-ignore]

    settings = folder / "respool.toml"
    extra_body = ", ".join(f"{name} = {value}" for name, value in parameters.items())
    settings.write_text(
        f"[models.default]\nextra_body = {{ {extra_body} }}\n"
        f'[embedder]\nbase_url = "{embedder.url}"\nmodel = "simulated"\n'
    )
    with serve(
        None, "--config", settings, env={name: os.environ[name] for name in MODEL_VARIABLES}
    ) as server:
        yield MemoryClient(api_key="unused", host=server.url)


@contextmanager
def library(folder: Path, embedder: Server, parameters: dict[str, int]) -> Iterator[Any]:
    yield open_library(folder, embedder.url, {"model": os.environ["RESPOOL_MODEL"], **parameters})


SYSTEMS = {"respool": respool, "mem0ai": library}


def play(memory: Any, user: str, case: Case) -> Outcome:
    def memories() -> list[str]:
        return sorted(found["memory"] for found in memory.get_all(filters={"user_id": user})["results"])

    memory.add([{"role": "user", "content": text} for text in case.known], user_id=user, infer=False)
    require(memories() == sorted(case.known), f"{case.known} were not stored as they are")
    try:
        memory.add([{"role": "user", "content": case.says}], user_id=user)
    except Exception as error:
        return Outcome(case, memories(), str(error))
    return Outcome(case, memories())


def play_all(system: str, memory: Any, cases: list[Case]) -> Iterator[Outcome]:
    for number, case in enumerate(cases):
        outcome = play(memory, f"user-{number}", case)
        details = {"says": case.says, "memories": outcome.memories, "faults": case.faults(outcome.memories)}
        print(system, json.dumps({**details, "error": outcome.error}, ensure_ascii=False), file=sys.stderr)
        yield outcome


def score_table(outcomes: dict[str, list[Outcome]], cases: list[Case]) -> str:
    groups = dict.fromkeys([*(case.kind for case in cases), *(case.language for case in cases), "all"])
    lines = [["Cases passed", "Of", *outcomes]]
    for group in groups:
        chosen = [number for number, case in enumerate(cases) if group in (case.kind, case.language, "all")]
        passed = [sum(results[number].has_passed for number in chosen) for results in outcomes.values()]
        lines.append([group, *map(str, [len(chosen), *passed])])
    errors = [sum(bool(outcome.error) for outcome in results) for results in outcomes.values()]
    return grid([*lines, ["adds that raised an error", *map(str, [len(cases), *errors])]])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev quality", description=__doc__)
    parser.add_argument("--only", action="append", choices=SYSTEMS)
    parser.add_argument("--max-tokens", type=int, default=2000, help="of each answer (%(default)s)")
    arguments = parser.parse_args()
    if missing := [name for name in MODEL_VARIABLES if not os.environ.get(name)]:
        parser.error(f"set {', '.join(missing)}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinding stops the servers
    cases = read_cases()
    outcomes = {}
    parameters = {"temperature": 0, "max_tokens": arguments.max_tokens}
    with tempfile.TemporaryDirectory(prefix="respool-quality-") as folder, simulate_model() as embedder:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)  # read when mem0 is imported
        os.environ.pop("OPENROUTER_API_KEY", None)  # the library would prefer it to the model named
        for system in arguments.only or SYSTEMS:
            with SYSTEMS[system](Path(folder), embedder, parameters) as memory:
                outcomes[system] = list(play_all(system, memory, cases))
    outcomes["doing nothing"] = [Outcome(case, case.known) for case in cases]
    print(f"{os.environ['RESPOOL_MODEL']}, mem0ai {version('mem0ai')}; the cases are model-labelled\n")
    print(score_table(outcomes, cases))


if __name__ == "__main__":
    main()
