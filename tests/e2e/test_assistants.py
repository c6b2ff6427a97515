"""Assistants as runs meet them."""

from tests.e2e.api import as_user, at_once, saying
from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.files import NESTED_GRAPHS
from tests.e2e.stand_ins import Refusal

WARM = {"assistant_id": "warm", "graph_id": "persona", "context": {"tone": "warm", "topic": "ferries"}}


def test_a_run_takes_the_latest_version_and_may_override_it(nested, model):
    def system(**fields) -> str:
        nested.say("t", "Hello", "warm", **fields)
        return model.requests[-1].system

    nested.call("POST", "/assistants", {**WARM, "config": as_user("guest")})
    assert system() == "tone=warm topic=ferries user=guest"
    assert system(context={"topic": "trains"}, config=as_user("ada")) == "tone=warm topic=trains user=ada"
    nested.call("PATCH", "/assistants/warm", {"context": {"tone": "cold"}})
    assert system().startswith("tone=cold topic= ")
    nested.call("POST", "/assistants/warm/latest", {"version": 1})
    assert system().startswith("tone=warm")
    assert nested.search(metadata={"assistant_id": "warm"}) == ["t"]
    assert nested.call("GET", "/threads/t/runs")[0]["assistant_id"] == "warm"
    nested.call("DELETE", "/assistants/warm")
    assert nested.send("POST", "/threads/t/runs", {"assistant_id": "warm"}).status_code == 404


def test_stored_context_outlives_a_crash(nested, model):
    nested.call("POST", "/assistants", WARM)
    gate = model.hold()
    run = nested.start_run("t", "warm", input=saying("Hello"), config=as_user("ada"))
    gate.wait_for()
    nested.server.kill()
    gate.open()
    nested.server.start()
    assert "__error__" not in nested.join("t", run)
    assert [asked.system for asked in model.requests] == ["tone=warm topic=ferries user=ada"] * 2


def test_a_default_assistant_can_be_changed_and_reset(nested, model):
    def tone() -> str:
        nested.say(None, "Hello", "persona", config=as_user("ada"))
        return model.requests[-1].system.split()[0]

    assert tone() == "tone="
    assert nested.call("PATCH", "/assistants/persona", {"context": {"tone": "dry"}})["version"] == 2
    assert tone() == "tone=dry"
    assert nested.call("POST", "/assistants/count", {"graph_id": "persona"}) == 1
    nested.call("DELETE", "/assistants/persona")
    assert (tone(), nested.call("GET", "/assistants/persona")["version"]) == ("tone=", 1)


def test_concurrent_updates_each_make_a_version(nested):
    nested.call("POST", "/assistants", WARM)
    at_once(lambda n: nested.call("PATCH", "/assistants/warm", {"metadata": {f"k{n}": n}}), range(8))
    latest = nested.call("GET", "/assistants/warm")
    assert (latest["version"], len(latest["metadata"])) == (9, 8)
    nested.call("DELETE", "/assistants/warm")
    nested.call("POST", "/assistants", WARM)
    assert len(nested.call("POST", "/assistants/warm/versions", {})) == 1


def test_what_may_not_be_stored_is_refused(api):
    for fields, status, cause in [
        ({"config": {"configurable": {"api_key": "x"}}}, 422, "api_key"),
        ({"context": {"text": "x" * 2**20}}, 413, "limited"),
        ({"graph_id": "eco"}, 404, "echo"),
    ]:
        refused = api.send("POST", "/assistants", {"graph_id": "echo", **fields})
        assert (refused.status_code, cause in refused.json()["message"]) == (status, True)


def test_users_share_their_tenants_assistants_but_not_its_context(start, model):
    api = start("--graphs", NESTED_GRAPHS, settings=TOKENS, env=LOCKED)
    holding(api, ADMIN_KEY).call("POST", "/assistants", {**WARM, "config": as_user("guest")})
    ada = holding(api, token("ada"))
    ada.say("t", "Hello", "warm")
    assert model.requests[-1].system == "tone=warm topic=ferries user=ada"
    for method, path in [("GET", "/warm"), ("POST", "/search"), ("POST", "/warm/versions")]:
        shown = str(ada.call(method, f"/assistants{path}"))
        assert ("warm" in shown, "ferries" in shown) == (True, False)
    assert ada.send("PATCH", "/assistants/warm", {"name": "Mine"}).status_code == 403
    stranger = holding(api, new_key(api, "service", "other")["key"])
    assert stranger.send("GET", "/assistants/warm").status_code == 404


def test_an_error_does_not_show_a_user_the_assistants_secret(start, model):
    secret = "sk-the-operators-own-secret"
    api = start("--graphs", NESTED_GRAPHS, settings=TOKENS, env=LOCKED)
    holding(api, ADMIN_KEY).call(
        "POST", "/assistants", {**WARM, "context": {"tone": "warm", "topic": secret}}
    )
    model.script = lambda asked: Refusal(400, f"cannot take {asked.system}")
    failure = holding(api, token("ada")).try_run("t", "warm", input=saying("Hello"))["__error__"]
    assert secret in model.requests[-1].system
    assert "tone=warm topic=[topic]" in failure["message"]


def test_a_read_only_key_sees_the_context_without_its_secrets(start):
    api = start("--graphs", NESTED_GRAPHS, env=LOCKED)
    holding(api, ADMIN_KEY).call("POST", "/assistants", {**WARM, "context": {"tone": "warm", "api_key": "k"}})
    reader = holding(api, new_key(api, "read_only")["key"])

    assert reader.call("GET", "/assistants/warm")["context"] == {"tone": "warm"}
    assert reader.call("POST", "/assistants/warm/versions", {})[0]["context"] == {"tone": "warm"}
