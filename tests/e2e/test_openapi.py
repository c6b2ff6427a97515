"""Schemathesis makes up requests from the OpenAPI document, sound and unsound, and none may get a 5xx."""

import os
import random
import subprocess
import sys
from pathlib import Path

from tests.e2e.every_route import fill, note_or_chat, own_bodies, values_for
from tools.servers import clean_env, simulate_model

EXAMPLES = os.environ.get("RESPOOL_OPENAPI_EXAMPLES", "5")  # for each operation; ./dev soak asks for more
# They answer only when something happens, or never end.
ENDLESS = r"^GET .*(/stream|/join|/events)$|/stream/events$"
NOT_JSON = r"/respool/saver/|/respool/import"


def test_no_request_gets_a_server_error(start, model, tmp_path):
    model.script = note_or_chat
    filled = start()
    known = values_for(fill(filled, "ada"))
    filled.server.stop()
    ids = [f'"path.{name}" = "{value}"' for name, value in known.items() if name.endswith("_id")]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *ids]))

    with simulate_model() as simulator:
        api = start(env={"OPENAI_BASE_URL": simulator.url})
        options = [
            "--checks",
            "not_a_server_error",
            "--phases",
            "fuzzing",
            "--seed",
            "1",
            "--max-examples",
            EXAMPLES,
        ]
        ended = subprocess.run(
            [
                Path(sys.executable).parent / "schemathesis",
                "run",
                f"{api.server.url}/openapi.json",
                *options,
                "--exclude-name-regex",
                f"{ENDLESS}|{NOT_JSON}",
                "--suppress-health-check",
                "all",
                "--no-shrink",
            ],
            cwd=tmp_path,
            env=clean_env({"no_proxy": "*"}),
            capture_output=True,
            text=True,
        )

    assert ended.returncode == 0, ended.stdout[-8000:] + ended.stderr


def test_no_damaged_body_of_the_routes_that_take_no_json_gets_a_server_error(api, model):
    model.script = note_or_chat
    ids = fill(api, "ada")
    bodies = {path: body for path, body in own_bodies(ids).items() if isinstance(body, bytes)}
    bodies["/respool/import"] = api.send("GET", f"/respool/threads/{ids['thread_id']}/export").content
    chance = random.Random(1)

    for path, sound in bodies.items():
        for _ in range(10 * int(EXAMPLES)):
            damaged = bytearray(sound)
            damaged[chance.randrange(len(sound))] = chance.randrange(256)
            body = bytes(damaged[: chance.choice([len(sound), chance.randrange(len(sound))])])
            assert api.send("POST", path, body).status_code < 500, (path, body)
