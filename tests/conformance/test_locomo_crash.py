"""LoCoMo's dialogues run concurrently, one thread each, through a kill -9 in mid-load.

Both speakers' lines are played as user turns to `echo`, so each thread's right contents are known exactly.
"""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from tests.e2e.api import Api, as_user, at_once, echoed, id_of, saying, texts
from tests.e2e.waiting import wait_until
from tools.servers import serve

CHECKPOINTS_PER_TURN = 3
KILLS_AFTER_TURNS = (500, 1500, 2400)


@dataclass
class Dialogue:
    thread: str
    lines: list[str]
    acknowledged: int = 0
    checkpoints: dict[str, dict] = field(default_factory=dict)  # by id, as they were streamed


def read_dialogues() -> list[Dialogue]:
    file = Path(os.environ["RESPOOL_PUBLIC_DATA"]) / "locomo" / "locomo-dev.json"
    return [
        Dialogue(f"{sample['sample_id']}/{name}", [f"{turn['speaker']}: {turn['text']}" for turn in turns])
        for sample in json.loads(file.read_bytes())
        for name, turns in sample["conversation"].items()
        if isinstance(turns, list)
    ]


def essentials(checkpoint: dict) -> dict:
    return {part: checkpoint[part] for part in ("values", "metadata", "next")}


def play(api: Api, dialogue: Dialogue) -> None:
    """Plays the lines that are left."""
    for line in dialogue.lines[dialogue.acknowledged :]:
        fields = {"input": saying(line), "config": as_user(dialogue.thread), "stream_mode": "checkpoints"}
        for name, data in api.stream(dialogue.thread, "echo", **fields):
            assert name != "error", data
            if name == "checkpoints":
                dialogue.checkpoints[data["config"]["configurable"]["checkpoint_id"]] = essentials(data)
        dialogue.acknowledged += 1


def play_until_killed(api: Api, dialogues: list[Dialogue], turns: int) -> None:
    killed = threading.Event()

    def play_or_be_cut_off(dialogue: Dialogue) -> None:
        try:
            play(api, dialogue)
        except httpx.TransportError:
            if not killed.is_set():
                raise

    with ThreadPoolExecutor(len(dialogues)) as pool:
        players = [pool.submit(play_or_be_cut_off, dialogue) for dialogue in dialogues]
        wait_until(lambda: sum(dialogue.acknowledged for dialogue in dialogues) >= turns, f"{turns} turns")
        killed.set()
        api.server.kill()
    for player in players:
        player.result()


def recover(api: Api, dialogue: Dialogue, exists: bool) -> None:
    """Checks what survived. The turn in flight at the kill may have landed, but only whole."""
    stored = api.texts(dialogue.thread) if exists else []
    landed = len(stored) // 2
    assert landed - dialogue.acknowledged in (0, 1), dialogue.thread
    assert stored == echoed(dialogue.lines[:landed]), dialogue.thread
    dialogue.acknowledged = landed


def check_checkpoints(api: Api, dialogue: Dialogue) -> None:
    history = api.history(dialogue.thread)[::-1] if dialogue.acknowledged else []
    steps = [state["metadata"]["step"] for state in history]
    assert steps == list(range(-1, CHECKPOINTS_PER_TURN * dialogue.acknowledged - 1)), dialogue.thread

    stored = {id_of(state): essentials(state) for state in history}
    assert {name: stored.get(name) for name in dialogue.checkpoints} == dialogue.checkpoints, dialogue.thread
    for number, state in enumerate(history):
        turn, messages_of_turn = divmod(number, CHECKPOINTS_PER_TURN)
        assert texts(state["values"]) == echoed(dialogue.lines)[: 2 * turn + messages_of_turn]


def test_every_acknowledged_turn_and_checkpoint_survives(tmp_path):
    dialogues = read_dialogues()
    assert (len(dialogues), sum(len(dialogue.lines) for dialogue in dialogues)) == (136, 2960)

    with serve(tmp_path / "data") as server, Api(server) as api:
        for turns in KILLS_AFTER_TURNS:
            play_until_killed(api, dialogues, turns)
            assert any(dialogue.acknowledged < len(dialogue.lines) for dialogue in dialogues)
            server.start()
            wait_until(lambda: not api.search(status="busy"), "the runs that were cut off to end")
            threads = api.search()
            for dialogue in dialogues:
                recover(api, dialogue, dialogue.thread in threads)
                check_checkpoints(api, dialogue)

        at_once(lambda dialogue: play(api, dialogue), dialogues)
        server.restart()
        for dialogue in dialogues:
            assert api.texts(dialogue.thread) == echoed(dialogue.lines)
            check_checkpoints(api, dialogue)
