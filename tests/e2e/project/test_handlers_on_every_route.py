"""Every route of the route table is tried by users whom the project's handlers keep from ada's data."""

import uuid

from tests.e2e.credentials import ADMIN_KEY, LOCKED, holding
from tests.e2e.every_route import PRIVATE, fill, note_or_chat, operations_of
from tests.e2e.project.conftest import GUARDED, hosting

AGENT_SERVER = ("/threads", "/runs", "/assistants", "/store", "/ui", "/info", "/openapi.json")
# In one space, an id that is taken cannot be made again, nor waited for.
TELL_THAT_AN_ID_IS_TAKEN = {"POST /threads", "POST /threads/{thread_id}/stream/events"}


def give_to_ada(keeper, ada) -> dict:
    ids = fill(keeper, "ada")
    for path in (f"/threads/{ids['thread_id']}", f"/runs/crons/{ids['cron_id']}"):
        keeper.call("PATCH", path, {"metadata": {"owner": "ada"}})
    ada.put_item(ids["namespace"], "k", {"text": PRIVATE})
    assistant = {"graph_id": "echo", "name": PRIVATE, "context": {"about": PRIVATE}}
    return {**ids, "assistant": ada.call("POST", "/assistants", assistant)["assistant_id"]}


def all_of_hers(keeper, ids: dict) -> list:
    return [
        keeper.events(f"threads/{ids['thread_id']}"),
        keeper.events(f"threads/{ids['python_thread']}"),
        keeper.events(f"crons/{ids['cron_id']}"),
        keeper.events(f"namespaces/ada.{ids['namespace'][0]}"),
        keeper.call("POST", f"/assistants/{ids['assistant']}/versions", {}),
    ]


def attempt(operation, client, ids: dict) -> tuple[int, str]:
    is_of_assistant = "{assistant_id}" in operation.path
    return operation.attempt(client, {**ids, "assistant_id": ids["assistant"]} if is_of_assistant else ids)


def test_no_route_leads_round_the_handlers(start, model, tmp_path):
    model.script = note_or_chat
    api = start(*hosting(GUARDED), env={**LOCKED, "REVOKED": str(tmp_path)})
    keeper, nobody, ada, bo, cy = (holding(api, each) for each in (ADMIN_KEY, None, "ada", "bo", "cy"))
    ids = give_to_ada(keeper, ada)
    unused = {name: [str(uuid.uuid4())] if name == "namespace" else str(uuid.uuid4()) for name in ids}
    operations = [each for each in operations_of(keeper) if each.described["x-needs"] != "nothing"]
    governed = [each for each in operations if each.path.startswith(AGENT_SERVER)]
    before = all_of_hers(keeper, ids)

    assert [str(each) for each in operations if attempt(each, nobody, ids)[0] != 401] == []
    assert [str(each) for each in operations if attempt(each, bo, ids)[0] != 401] == list(map(str, governed))
    for each in governed:
        status, text = attempt(each, bo, ids)
        assert PRIVATE not in text, each
        if str(each) not in TELL_THAT_AN_ID_IS_TAKEN:
            assert status == attempt(each, cy, unused)[0], each
    assert all_of_hers(keeper, ids) == before

    answers = {str(each): attempt(each, ada, ids) for each in governed}
    assert {name: text for name, (status, text) in answers.items() if status >= 500} == {}
    assert (
        sum(PRIVATE in text for _, text in answers.values()) >= 20
    )  # without the streams, which may be late
