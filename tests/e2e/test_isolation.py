"""Every route of the route table is tried by those who should get nothing from it."""

import uuid

import pytest

from tests.e2e.credentials import ADMIN_KEY, LOCKED, TOKENS, holding, new_key, token
from tests.e2e.every_route import PRIVATE, everything, fill, note_or_chat, operations_of


@pytest.fixture
def api(start, model):
    model.script = note_or_chat
    return start(settings=TOKENS + "[limits]\nrequests_per_second = 100000", env=LOCKED)


@pytest.fixture
def operations(api):
    return operations_of(holding(api, ADMIN_KEY))


@pytest.fixture
def ids(api, keeper):
    filled = fill(keeper, "ada")
    assert PRIVATE in holding(api, token("ada")).texts(filled["thread_id"])
    return filled


@pytest.fixture
def keeper(api):
    """Sees and may do all that there is in ada's space."""
    return holding(api, ADMIN_KEY, x_respool_user="ada")


def test_every_route_is_described(operations):
    assert [str(each) for each in operations if not each.described["summary"]] == []


def test_the_requests_are_sound_enough_to_show_and_change_their_owners_data(operations, ids, keeper, runner):
    answers = {str(each): each.attempt(keeper, ids) for each in operations}

    malformed = {
        name: text for name, (status, text) in answers.items() if status in (400, 422) or status >= 500
    }
    assert set(malformed) <= {
        "GET /threads/{thread_id}/stream/events",  # a WebSocket, which its own tests try
        "POST /respool/import",
        *(["POST /respool/fork"] if runner == "hosted" else []),  # which runs only native graphs
    }, "\n".join(f"{name}: {text[:200]}" for name, text in malformed.items())
    assert sum(PRIVATE in text for _, text in answers.values()) >= 35
    assert PRIVATE not in str(keeper.search())


def test_with_no_credentials_only_the_health_check_and_the_files_of_pages_answer(api, operations, ids):
    for credential in (None, "rsp_wrong"):
        client = holding(api, credential)
        served = {str(each) for each in operations if each.attempt(client, ids)[0] != 401}
        assert served == {"GET /ok", "GET /", "GET /console/{file}", "GET /ui/{graph_id}/{file}"}


@pytest.mark.parametrize("kind", ["another user", "another space's key", "a key that does not act as her"])
def test_a_stranger_learns_nothing_not_even_whether_an_id_exists(api, operations, ids, keeper, kind):
    credentials = {
        "another user": lambda: [token("bo"), token("cy")],
        "another space's key": lambda: [new_key(api, "service", space)["key"] for space in "ab"],
        "a key that does not act as her": lambda: [new_key(api, "read_only")["key"]] * 2,
    }
    stranger, twin = (holding(api, credential) for credential in credentials[kind]())
    unused = {name: [str(uuid.uuid4())] if name == "namespace" else str(uuid.uuid4()) for name in ids}
    before = everything(keeper, ids)

    for each in operations:
        status, text = each.attempt(stranger, ids)
        assert PRIVATE not in text, each
        assert status == each.attempt(twin, unused)[0], each
    assert everything(keeper, ids) == before


def test_a_read_only_key_changes_nothing(api, operations, ids, keeper):
    reader = holding(api, new_key(api, "read_only")["key"], x_respool_user="ada")
    before = everything(keeper, ids)

    answers = [each.attempt(reader, ids) for each in operations]

    assert sum(PRIVATE in text for _, text in answers) >= 25
    assert everything(keeper, ids) == before
    assert len(keeper.call("GET", "/respool/keys")["keys"]) == 1
