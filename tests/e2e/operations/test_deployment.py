"""The files in deploy/, given to the real nginx and systemd."""

import json
import socket
import ssl
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import unix_connect

from tests.e2e.api import Api, echoed, saying, texts
from tests.e2e.credentials import ADMIN_KEY
from tests.e2e.files import limit
from tests.e2e.stand_ins import WordByWordModel
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools import ROOT
from tools.servers import respool_binary

NAME = "respool.example"
KEY = {"x-api-key": ADMIN_KEY}


def with_replaced(file: str, replacements: dict[str, str]) -> str:
    text = (ROOT / "deploy" / file).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


class Nginx:
    """It listens on a socket file, so that no port has to be found for it."""

    def __init__(self, api: Api, stack: ExitStack) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.socket = str(folder / "tls")
        make_certificate = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN={NAME} -keyout key.pem"
        subprocess.run([*make_certificate.split(), "-out", "certificate.pem"], cwd=folder, check=True)
        self.trust = ssl.create_default_context(cafile=folder / "certificate.pem")

        places = {
            "listen 443": f"listen unix:{self.socket}",
            "127.0.0.1:8123": api.server.url.removeprefix("http://"),
            "/etc/respool/tls": str(folder),
        }
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        http = f"access_log off; {temporary}\n{with_replaced('nginx.conf', places)}"
        (folder / "main").write_text(f"daemon off; master_process off; pid pid; events {{}} http {{{http}}}")
        command = [ROOT / ".cache/nginx/usr/sbin/nginx", "-p", folder, "-c", "main", "-e", "stderr"]
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.kill)
        wait_until(lambda: process.poll() is not None or self.is_listening(), "nginx to listen")

        transport = httpx.HTTPTransport(uds=self.socket, verify=self.trust)
        client = httpx.Client(
            transport=transport, base_url=f"https://{NAME}", headers=KEY, timeout=PATIENCE_SECONDS
        )
        self.http = stack.enter_context(client)

    def is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.socket) == 0


@pytest.fixture
def model():
    with WordByWordModel() as scripted:
        yield scripted


@pytest.fixture
def nginx(start):
    with ExitStack() as stack:
        yield Nginx(start(env={"RESPOOL_API_KEY": ADMIN_KEY}), stack)


def run_of(graph: str, **fields) -> dict:
    return {"assistant_id": graph, "if_not_exists": "create", "input": saying("hi"), **fields}


def test_requests_pass_with_their_ids_and_up_to_the_servers_limits(nginx):
    assert texts(nginx.http.post("/threads/a%2Fb/runs/wait", json=run_of("echo")).json()) == echoed(["hi"])
    assert nginx.http.get("/threads/a%2Fb").json()["thread_id"] == "a/b"
    assert nginx.http.post("/threads", content=b"{}".ljust(limit("kMaxBodyBytes"))).is_success
    assert nginx.http.get("/info", headers={"x-padding": "x" * (limit("kMaxHeaderBytes") - 1000)}).is_success
    assert nginx.http.get("/info", headers={"x-api-key": "wrong"}).status_code == 401


def test_a_token_arrives_before_the_model_has_said_the_next(nginx, model):
    model.dictate("first second")
    model.let_go(1)
    body = run_of("chatbot", stream_mode="messages-tuple")
    with nginx.http.stream("POST", "/threads/t/runs/stream", json=body) as response:
        lines = response.iter_lines()
        assert any('"first "' in line for line in lines)
        assert nginx.http.get("/threads/t").json()["status"] == "busy"
        model.let_go()
        assert any('"second"' in line for line in list(lines))


def test_a_websocket_carries_commands_and_events(nginx):
    uri = f"wss://{NAME}/threads/t/stream/events"
    with unix_connect(nginx.socket, uri, ssl=nginx.trust, additional_headers=KEY) as websocket:
        subscribe = {"id": 1, "method": "subscription.subscribe", "params": {"channels": ["values"]}}
        websocket.send(json.dumps(subscribe))
        assert json.loads(websocket.recv(PATIENCE_SECONDS))["type"] == "success"
        nginx.http.post("/threads/t/runs/wait", json=run_of("echo"))
        assert texts(json.loads(websocket.recv(PATIENCE_SECONDS))["params"]["data"])[0] == "hi"


def test_a_server_with_no_key_serves_nobody_through_it(api):
    with ExitStack() as stack:
        client = Nginx(api, stack).http
        for host in (NAME, "localhost"):
            refusal = client.post("/threads/search", json={}, headers={"host": host})
            assert (refusal.status_code, "RESPOOL_API_KEY" in refusal.text) == (403, True)


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "respool.service"
    unit.write_text(with_replaced(unit.name, {"/usr/local/bin/respool": str(respool_binary())}))

    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)

    assert checked.returncode == 0, checked.stderr
    assert unit.name not in checked.stderr  # a key that it does not know is only a warning
