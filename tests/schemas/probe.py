"""Calls the product's schema and patch code through probe.cpp."""

import json
import subprocess

from tools.servers import build_folder


def ask(requests: list[dict]) -> list[dict]:
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    command = [build_folder() / "tests/json_probe"]
    done = subprocess.run(command, input=lines.encode(), capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(answers) == len(requests)
    return answers
