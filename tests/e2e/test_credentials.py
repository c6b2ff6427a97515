"""Keys, tokens, limits for each user, and CORS."""

import base64
import hashlib
import hmac
import json
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.e2e.api import as_user, saying
from tests.e2e.command import complaint_of, respool
from tests.e2e.credentials import ADMIN_KEY, LOCKED, SECRET, TOKENS, holding, new_key, token
from tests.e2e.files import files_holding
from tests.e2e.waiting import wait_until

PAGE = "https://app.example"  # only ever the text of a header


@pytest.fixture
def api(start):
    return start(settings=TOKENS, env=LOCKED)


def refusal_of(api, credential: str) -> str:
    response = holding(api, credential).send("POST", "/threads/search", {})
    assert response.status_code == 401
    return response.json()["message"]


def pem_of(private_key) -> bytes:
    return private_key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def test_a_key_is_stored_as_a_hash_lasts_a_restart_and_stays_revoked(api, data):
    url, env = ("--url", api.server.url), {"RESPOOL_API_KEY": ADMIN_KEY}
    kept = respool("keys", "create", "backend", *url, env=env).strip()
    gone = json.loads(respool("keys", "create", "old", "--role", "admin", "--json", *url, env=env))
    assert holding(api, gone["key"]).search() == []

    respool("keys", "revoke", gone["id"], *url, env=env)
    refusal_of(api, gone["key"])
    assert "no key" in complaint_of("keys", "revoke", gone["id"], *url, env=env)
    api.server.restart()

    refusal_of(api, gone["key"])
    assert holding(api, kept).search() == []
    listed = respool("keys", "list", "--url", api.server.url, env=env)
    assert ("backend" in listed, "old" in listed, kept in listed) == (True, False, False)
    assert files_holding(data, kept[-24:]) == []


def test_a_server_with_keys_or_tokens_does_not_start_open(data, tmp_path):
    respool("keys", "create", "backend", "--data", data)
    assert "RESPOOL_API_KEY" in complaint_of("serve", "--data", data, "--port", 0)

    for settings in [TOKENS, 'cors_origins = ["*"]']:
        (tmp_path / "s.toml").write_text(settings)
        arguments = ("serve", "--ephemeral", "--port", 0, "--config", tmp_path / "s.toml")
        assert "RESPOOL_API_KEY" in complaint_of(*arguments, env={"TOKEN_SECRET": SECRET})


def test_an_open_server_makes_no_keys(start):
    assert "RESPOOL_API_KEY" in start().send("POST", "/respool/keys", {"name": "a"}).json()["message"]


def test_two_users_and_two_spaces_with_the_same_ids_never_meet(api):
    clients = {name: holding(api, token(name)) for name in ("ada", "bo")}
    clients |= {name: holding(api, new_key(api, "service", name)["key"]) for name in ("", "shop")}
    for name, client in clients.items():
        client.say("1", f"I am {name}")
        client.put_item(["notes"], "k", {"of": name})
    api.server.restart()

    for name, client in clients.items():
        assert client.texts("1") == [f"I am {name}"] * 2
        assert client.search() == ["1"]
        found = client.call("POST", "/store/items/search", {"namespace_prefix": []})["items"]
        assert [item["value"] for item in found] == [{"of": name}]


def test_a_user_cannot_pose_as_another(api, model):
    ada = holding(api, token("ada"))
    run = {"assistant_id": "echo", "input": saying("hi"), "if_not_exists": "create"}
    assert ada.send("POST", "/threads/t/runs/wait", {**run, "config": as_user("bo")}).status_code == 403
    assert ada.send("POST", "/threads", {"metadata": {"user_id": "bo"}}).status_code == 403
    for header in ({"x_respool_user": "bo"}, {"x_respool_space": "shop"}):
        assert holding(api, token("ada"), **header).send("POST", "/threads/search", {}).status_code == 403

    ada.put_item(["memory", "ada"], "user_memory", {"user_name": "Countess"})
    ada.try_run("t", "profile", input=saying("Who am I?"))
    assert "Countess" in model.requests[0].system


def test_a_key_acts_as_a_user_of_its_own_space_only(api):
    holding(api, token("ada")).say("t", "mine")
    own, other = new_key(api, "read_only")["key"], new_key(api, "service", "shop")["key"]

    assert holding(api, own).search() == []
    assert holding(api, own, x_respool_user="ada").search() == ["t"]
    assert holding(api, other, x_respool_user="ada").search() == []
    assert holding(api, own, x_respool_space="shop").send("POST", "/threads/search", {}).status_code == 403
    assert (
        holding(api, ADMIN_KEY, x_respool_space="#keys").send("POST", "/threads/search", {}).status_code
        == 422
    )
    assert "mine" in respool(
        "events", "t", "--as-user", "ada", "--url", api.server.url, env={"RESPOOL_API_KEY": own}
    )


def unsigned(header: dict, sign=lambda _: b"") -> str:
    def part(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    text = ".".join(
        part(json.dumps(value).encode()) for value in (header, {"sub": "ada", "exp": time.time() + 600})
    )
    return f"{text}.{part(sign(text.encode()))}"


def test_a_bad_token_is_refused_with_the_reason(api):
    for given, reason in [
        (token(exp=time.time() - 1), "expired"),
        (token(exp=None), '"exp"'),
        (token(nbf=time.time() + 600), "not valid yet"),
        (token(user=None), '"sub"'),
        (token(aud="another-service"), '"aud"'),
        (token(key=SECRET + "x"), "not signed"),
        (unsigned({"alg": "none"}), "not signed"),
        (unsigned({"alg": "HS256"}), "not signed"),
        ("a.b.c", "malformed"),
    ]:
        assert reason in refusal_of(api, given)


def test_a_token_that_was_good_expires(api):
    client = holding(api, token(exp=time.time() + 5))
    assert client.search() == []

    wait_until(lambda: client.send("GET", "/threads/t").status_code == 401, "the token to expire")


def test_tokens_of_each_kind_of_public_key_are_checked(start, tmp_path):
    keys = {
        "RS256": rsa.generate_private_key(65537, 2048),
        "ES256": ec.generate_private_key(ec.SECP256R1()),
        "EdDSA": ed25519.Ed25519PrivateKey.generate(),
    }
    for name, key in keys.items():
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + pem_of(key).replace(b"\n", b"\r\n"))
    settings = f"[tokens]\npublic_keys = {json.dumps(list(keys))}\n"
    settings += 'issuer = "us"\naudience = "api"\nuser_claim = "email"'
    api = start(settings=settings, env=LOCKED)
    claims = {"iss": "us", "aud": ["web", "api"], "email": "阿达@app.example"}

    for algorithm, key in keys.items():
        client = holding(api, token(key=key, algorithm=algorithm, headers={"typ": "at+jwt"}, **claims))
        assert client.call("POST", "/threads", {})["metadata"]["user_id"] == claims["email"]
    stranger = ec.generate_private_key(ec.SECP256R1())
    assert "not signed" in refusal_of(api, token(key=stranger, algorithm="ES256", **claims))
    assert "issuer" in refusal_of(
        api, token(key=keys["ES256"], algorithm="ES256", **{**claims, "iss": "them"})
    )
    for secret in (b"", (tmp_path / "RS256").read_bytes()):
        forged = unsigned(
            {"alg": "HS256"}, lambda text, secret=secret: hmac.digest(secret, text, hashlib.sha256)
        )
        assert "not signed" in refusal_of(api, forged)


def test_a_user_past_their_rate_waits_and_others_do_not(start):
    api = start(settings=TOKENS + "[limits]\nrequests_per_second = 0.01\nburst = 3", env=LOCKED)
    ada, backend = holding(api, token("ada")), holding(api, ADMIN_KEY)
    run = {"assistant_id": "echo", "input": saying("hi"), "config": as_user("cy")}

    answers = [ada.send("POST", "/threads/search", {}) for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert 50 < int(answers[-1].headers["retry-after"]) <= 100
    assert holding(api, token("bo")).search() == []
    assert [backend.send("POST", "/runs/wait", run).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert backend.search() == []


def test_a_users_runs_at_once_are_limited_across_their_threads(start, model):
    api = start(settings=TOKENS + "[limits]\nrequests_at_once = 2", env=LOCKED)
    ada, gate = holding(api, token("ada")), model.hold()
    for thread in "ab":
        ada.start_run(thread, "chatbot", input=saying("hi"))
    gate.wait_for(2)

    assert ada.send("POST", "/runs/wait", {"assistant_id": "echo", "input": saying("hi")}).status_code == 429
    holding(api, token("bo")).say("a", "hi")


def test_cors_is_off_until_an_origin_is_listed(api):
    page = holding(api, ADMIN_KEY, origin=PAGE)

    assert holding(api, None, origin=PAGE).send("OPTIONS", "/threads").status_code == 401
    assert "access-control-allow-origin" not in page.send("GET", "/info").headers


@pytest.mark.parametrize("env", [LOCKED, {}], ids=["with a key", "with none"])
def test_a_listed_origin_may_read_answers_streams_and_refusals(start, env):
    api = start(settings='cors_origins = ["HTTPS://App.example/"]', env=env)
    asked = holding(api, None, origin=PAGE, access_control_request_headers="authorization").send(
        "OPTIONS", "/threads"
    )
    assert (asked.status_code, asked.headers["access-control-allow-headers"]) == (204, "authorization")

    page, run = holding(api, ADMIN_KEY, origin=PAGE), {"assistant_id": "echo", "input": saying("hi")}
    stream = page.send("POST", "/runs/stream", run)
    assert "content-location" in stream.headers["access-control-expose-headers"]
    for answer in (
        asked,
        stream,
        page.send("GET", "/threads/none"),
        holding(api, "wrong", origin=PAGE).send("GET", "/info"),
    ):
        assert answer.headers["access-control-allow-origin"] == PAGE
    assert (
        "access-control-allow-origin"
        not in holding(api, ADMIN_KEY, origin=PAGE + ".other").send("GET", "/info").headers
    )


@pytest.mark.parametrize("door", ["join", "stream"])
def test_a_read_only_key_cannot_cancel_by_leaving(api, door):
    admin = holding(api, ADMIN_KEY)
    run = admin.start_run("t", "echo", input=saying("Hello"))
    reader = holding(api, new_key(api, "read_only")["key"])
    path = f"/threads/t/runs/{run}/{door}"
    assert reader.send("GET", path).status_code == 200
    assert reader.send("GET", f"{path}?cancel_on_disconnect=true").status_code == 403


def test_a_token_cannot_record_calls(api):
    assert holding(api, token("ada")).send("POST", "/respool/threads/t/calls", {}).status_code == 403


def test_a_token_has_a_limited_number_of_crons(api):
    cron = {"assistant_id": "echo", "schedule": "@yearly"}
    ada = holding(api, token("ada"))
    made = [ada.call("POST", "/runs/crons", cron)["cron_id"] for _ in range(100)]
    assert ada.send("POST", "/runs/crons", cron).status_code == 413
    holding(api, token("bo")).call("POST", "/runs/crons", cron)
    ada.call("DELETE", f"/runs/crons/{made[0]}")
    ada.call("POST", "/runs/crons", cron)
