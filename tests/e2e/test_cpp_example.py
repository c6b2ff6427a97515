"""The C++ example: a program that links Respool."""

import json
import subprocess

import httpx

from tools.servers import build_folder


def test_the_example_calls_its_graph_in_process_and_then_serves_the_same_thread():
    program = build_folder() / "tally"
    with subprocess.Popen(
        [program, "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as example:
        outputs = [json.loads(example.stdout.readline()) for _ in range(2)]
        url = example.stdout.readline().split()[-1]
        served = httpx.post(
            f"{url}/threads/words/runs/wait", json={"assistant_id": "tally", "input": {"word": "log"}}
        )

    assert outputs == [{"word": "spool", "letters": 5}, {"word": "thread", "letters": 11}]
    assert served.json() == {"word": "log", "letters": 14}
    assert example.returncode == 0
