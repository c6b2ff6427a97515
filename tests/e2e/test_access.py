"""Who may reach the server: the address that it binds, its key, and web pages when it has no key."""

import socket

import pytest

from tests.e2e.command import complaint_of
from tests.e2e.files import files_holding

KEY = "the-right-key-0123"
NEW_THREAD = {"thread_id": "t"}


@pytest.fixture
def locked(start):
    return start(env={"RESPOOL_API_KEY": KEY})


@pytest.fixture
def taken_port():
    """No bind of all addresses can succeed on this port, so even a broken guard exposes nothing."""
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield holder.getsockname()[1]


@pytest.mark.parametrize("env", [{}, {"RESPOOL_API_KEY": ""}, {"RESPOOL_API_KEY": "  "}], ids=repr)
def test_all_addresses_without_a_key_are_refused_before_binding(data, taken_port, env):
    complaint = complaint_of("serve", "--data", data, "--host", "0.0.0.0", "--port", taken_port, env=env)

    assert "RESPOOL_API_KEY" in complaint
    assert "in use" not in complaint
    assert not data.exists()


def test_all_addresses_with_a_key_get_as_far_as_binding(data, taken_port):
    env = {"RESPOOL_API_KEY": KEY}

    assert "in use" in complaint_of(
        "serve", "--data", data, "--host", "0.0.0.0", "--port", taken_port, env=env
    )


def test_the_default_address_is_loopback(api):
    assert api.server.url.startswith("http://127.0.0.1:")
    assert api.call("GET", "/ok") == {"ok": True}
    assert api.call("GET", "/info")["version"]


def test_the_key_is_taken_in_each_of_three_forms(locked):
    for headers in [
        {"x-api-key": KEY},
        {"authorization": f"Bearer {KEY}"},
        {"authorization": f"Token {KEY}"},
    ]:
        assert locked.call("POST", "/threads", {}, headers=headers)["status"] == "idle"


def test_a_wrong_key_is_refused_and_no_key_is_written_down(locked, data):
    for wrong in ["lsv2-some-other-key", KEY[:-1], KEY + "4", KEY.upper()]:
        for headers in [{"x-api-key": wrong}, {"authorization": f"Bearer {wrong}"}]:
            response = locked.send("POST", "/threads", NEW_THREAD, headers=headers)
            assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
            assert wrong not in response.text

    locked.call("POST", "/threads", NEW_THREAD, headers={"x-api-key": KEY})
    locked.server.stop()
    for key in [KEY[:-1], "lsv2-some-other-key"]:
        assert key not in locked.server.log()
        assert not files_holding(data, key)


def test_only_the_health_check_needs_no_key(locked):
    assert locked.call("GET", "/ok") == {"ok": True}
    for method, path in [
        ("GET", "/info"),
        ("POST", "/threads/search"),
        ("GET", "/threads/t/state"),
        ("POST", "/runs/wait"),
        ("GET", "/store/items?namespace=a&key=b"),
        ("GET", "/respool/threads/t/events"),
        ("GET", "/respool/stats"),
        ("POST", "/respool/compact"),
    ]:
        assert locked.send(method, path).status_code == 401, path


# These names are only ever the text of a header. Every connection goes to the server under test.
FOREIGN = [
    {"host": "site.example"},
    {"host": "localhost.site.example"},
    {"host": "127.0.0.1.site.example:8123"},
    {"origin": "https://site.example"},
    {"origin": "http://localhost.site.example"},
    {"origin": "null"},
]


def test_without_a_key_a_foreign_host_or_origin_is_refused(api):
    for headers in FOREIGN:
        response = api.send("POST", "/threads", NEW_THREAD, headers=headers)

        assert (response.status_code, response.json()["code"]) == (403, "forbidden"), headers
        assert next(iter(headers)).title() in response.json()["message"]
        assert "access-control-allow-origin" not in response.headers
    assert api.search() == []


def test_without_a_key_local_names_are_served(api):
    for headers in [{"host": "localhost:8123"}, {"host": "[::1]:8123"}, {"origin": api.server.url}]:
        assert api.call("POST", "/threads/search", {}, headers=headers) == []


def test_with_the_key_any_host_or_origin_is_served(locked):
    for headers in FOREIGN:
        assert locked.call("POST", "/threads/search", {}, headers={**headers, "x-api-key": KEY}) == []
