"""/metrics, as Prometheus's own Python parser reads it."""

import re

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.e2e.api import as_user, saying
from tests.e2e.waiting import wait_until
from tools import ROOT
from tools.servers import model_env, simulate_model


def families(api) -> list:
    response = api.send("GET", "/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    return list(text_string_to_metric_families(response.text))


def total(api, name: str, **labels: str) -> float:
    samples = [sample for family in families(api) for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_requests_runs_commits_and_actors_are_counted(api):
    for thread in "abc":
        api.say(thread, "hello")
    api.send("GET", "/threads/missing")

    requests = "respool_http_request_seconds_count"
    assert total(api, requests, method="POST", route="/threads/*/runs/wait", status="200") == 3
    assert total(api, requests, route="/threads/*", status="404") == 1
    assert total(api, "respool_runs_total", graph="echo", status="success") == 3
    assert total(api, "respool_commit_batch_records_sum") == 3
    assert total(api, "respool_commit_wait_seconds_sum") > 0
    assert total(api, "respool_live_actors") == 4


def test_tokens_are_the_models_own_count_and_every_series_is_documented(start):
    with simulate_model() as model:
        api = start(env=model_env(model))
        fields = {"input": saying("hello"), "config": as_user("ada"), "stream_mode": "messages-tuple"}
        list(api.stream("t", "profile", **fields))
        wait_until(lambda: total(api, "respool_jobs_total", status="succeeded"), "the job")
        counted = httpx.get(f"{model.url}/stats").json()

    assert total(api, "respool_model_tokens_total", kind="input") == counted["prompt_tokens"]
    assert total(api, "respool_model_tokens_total", kind="output") == counted["completion_tokens"]
    assert total(api, "respool_model_call_seconds_count", outcome="ok") == counted["chat_calls"]
    assert total(api, "respool_model_first_token_seconds_count", model="default") == 1
    documented = set(re.findall(r"^\| `(\w+?)(?:_total)?`", (ROOT / "docs/metrics.md").read_text(), re.M))
    assert {family.name for family in families(api)} == documented


def test_work_that_waits_for_the_model_shows_as_queue_depth(start):
    with simulate_model("--latency-ms", "600000") as model:
        api = start(env=model_env(model), settings="[models.default]\nconcurrency = 2\n")
        for thread in "abcde":
            api.start_run(thread, "chatbot", input=saying("hello"))

        wait_until(lambda: total(api, "respool_queue_depth", queue="model default") == 3, "a queue")
        wait_until(lambda: total(api, "respool_requests_in_flight") == 5, "the count of requests")
        assert total(api, "respool_queue_running", purpose="chat") == 2


def test_nothing_that_a_client_chose_becomes_a_label(api):
    api.say("private-thread", "private text", config=as_user("private-user"))
    api.put_item(["private"], "private", {"private": 1})
    api.send("POST", "/runs/wait", {"assistant_id": "private"})
    api.send("GET", "/private")
    api.send("PURGE", "/ok")

    assert not re.search("private|PURGE", api.send("GET", "/metrics").text)


def test_it_needs_the_servers_key(start):
    api = start(env={"RESPOOL_API_KEY": "sesame"})

    assert api.send("GET", "/metrics").status_code == 401
    assert api.send("GET", "/respool/services").status_code == 401
    allowed = api.send("GET", "/metrics", headers={"authorization": "Bearer sesame"})
    assert 'status="401"} 2' in allowed.text
