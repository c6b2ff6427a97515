"""How calls to a model follow the environment's proxy and certificates."""

import ssl
import subprocess

from tests.e2e.api import saying, texts
from tests.e2e.stand_ins import ScriptedModel, reply_to

RUN = {"assistant_id": "chatbot", "input": saying("hi")}


def test_a_model_on_this_machine_is_not_called_through_the_proxy(start, receiver):
    api = start(env={"http_proxy": receiver.url, "no_proxy": "", "NO_PROXY": ""})

    assert texts(api.call("POST", "/runs/wait", RUN)) == ["hi", reply_to("hi")]
    assert receiver.requests == []


def test_a_private_certificate_is_trusted_only_if_ssl_cert_file_names_it(start, tmp_path):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=model -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", "key.pem", "-out", "own.pem"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "key.pem")
    secure = ScriptedModel()
    secure.socket = tls.wrap_socket(secure.socket, server_side=True)
    env = {
        "OPENAI_BASE_URL": f"https://127.0.0.1:{secure.server_port}/v1",
        "RESPOOL__MODELS__DEFAULT__ATTEMPTS": "1",
    }
    with secure:
        wary = start(folder=None, env=env)
        trusting = start(folder=None, env={**env, "SSL_CERT_FILE": str(tmp_path / "own.pem")})

        assert "certificate" in wary.call("POST", "/runs/wait", RUN)["__error__"]["message"]
        assert texts(trusting.call("POST", "/runs/wait", RUN)) == ["hi", reply_to("hi")]
