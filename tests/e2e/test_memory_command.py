"""`respool memory`, and `respool import` of Mem0's memories."""

import json

import pytest

from tests.e2e.command import complaint_of, respool, try_respool
from tests.e2e.facts import memories, remembering, triples

LIBRARY = {
    "id": "0b7e7c3e-8d1c-4c0e-9d55-0f6d1e7a0001",
    "memory": "喜欢绿茶",
    "hash": "ignored",
    "metadata": {"level": 2},
    "created_at": "2024-09-30T01:23:45.123456-07:00",
    "updated_at": None,
    "user_id": "u1",
}
HOSTED = {
    "id": "0b7e7c3e-8d1c-4c0e-9d55-0f6d1e7a0002",
    "memory": "Lives in Lyon",
    "user_id": "u1",
    "session_id": "r1",
    "categories": ["travel"],
    "created_at": "2025-01-01T00:00:00Z",
    "updated_at": "2025-02-01 12:00:00",
}
REPLACED = {**HOSTED, "id": "old", "memory": "Lives in Turin", "replaced_by": HOSTED["id"]}


def test_the_life_of_a_memory_on_a_folder(data, model):
    def memory(*args) -> str:
        return respool("memory", *args, "--data", data, env=model.env)

    model.answer_in_turn(remembering("Keeps bees"))
    added = json.loads(memory("add", "--user", "ada@example.com", "I keep bees", "--json"))
    bees = added["results"][0]["id"]
    assert "ADD" in memory("add", "--user", "ada@example.com", "--verbatim", "Likes \x1b[31m tea")
    assert "\x1b" not in memory("list", "--user", "ada@example.com")
    assert "Keeps bees" in memory("search", "--user", "ada@example.com", "bees").splitlines()[1]
    memory("update", bees, "Keeps wasps")
    assert [line.split(None, 1)[1] for line in memory("history", bees).splitlines()] == [
        "ADD     Keeps bees",
        "user said: I keep bees",
        "UPDATE  Keeps wasps",
    ]
    assert "--all" in complaint_of("memory", "delete", "--user", "ada@example.com", "--data", data)
    deleted = json.loads(memory("delete", "--all", "--user", "ada@example.com", "--json"))
    assert memory("list", "--user", "ada@example.com", "--json") == ""
    memory("undo", deleted["event_id"])
    memory("delete", bees)
    assert len(memory("list", "--user", "ada@example.com", "--json").splitlines()) == 1


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"count": 3, "results": [HOSTED, LIBRARY, REPLACED]}),
        "\ufeff"
        + json.dumps([HOSTED, LIBRARY, REPLACED], indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "\n\n".join(map(json.dumps, [{"results": [HOSTED, LIBRARY]}, HOSTED, REPLACED])),
        json.dumps([{"results": [HOSTED, LIBRARY]}, {"results": [REPLACED]}]),
    ],
    ids=["a page", "a list from Windows", "lines", "a list of pages"],
)
def test_an_import_keeps_ids_and_times_and_can_be_repeated(facts, tmp_path, text):
    file = tmp_path / "memories.json"
    file.write_bytes(text.encode())
    for imported in (3, 0):
        counts = json.loads(respool("import", file, "--url", facts.api.server.url, "--json"))
        assert (counts["imported"], counts["already_there"]) == (imported, 3 - imported)
    assert [(m["id"], m["created_at"][:26], m["updated_at"][:19], m["run_id"]) for m in facts.all()] == [
        (LIBRARY["id"], "2024-09-30T08:23:45.123456", "2024-09-30T08:23:45", None),
        (HOSTED["id"], "2025-01-01T00:00:00.000000", "2025-02-01T12:00:00", "r1"),
    ]
    assert facts.get(LIBRARY["id"])["metadata"] == {"level": 2}
    assert memories(facts.search("绿茶", mode="keyword")) == ["喜欢绿茶"]
    assert [row["event"] for row in facts.history("old")] == ["ADD", "DELETE"]


def test_a_repeated_import_does_not_bring_a_deleted_memory_back(facts):
    url = facts.api.server.url
    respool("import", "-", "--url", url, stdin=json.dumps([HOSTED, LIBRARY]))
    respool("memory", "delete", LIBRARY["id"], "--url", url)
    respool("import", "-", "--url", url, stdin=json.dumps([HOSTED, LIBRARY]))
    assert [memory["id"] for memory in facts.all()] == [HOSTED["id"]]


def test_an_import_warns_when_pages_are_missing(facts):
    pages = [{"next": "?page=2", "results": [HOSTED]}, {"next": None, "results": [LIBRARY]}]
    for given, warns in ((pages[:1], True), (pages, False)):
        ended = try_respool("import", "-", "--url", facts.api.server.url, stdin=json.dumps(given))
        assert (ended.returncode, "holds more" in ended.stderr) == (0, warns)


def test_a_graphs_relations_are_imported_too(facts):
    relations = [{"source": "u1", "relationship": "works_at", "target": "acme"}]
    facts.api.call("POST", "/respool/facts/import", {"results": [LIBRARY], "relations": relations})
    assert triples(facts.find("Acme")["relations"]) == {("u1", "works_at", "acme")}


def test_a_large_file_of_several_users_gives_its_relations_to_none(facts, tmp_path):
    filling_a_request = {**LIBRARY, "ignored": "x" * 9_000_000}
    relations = [{"source": "u2", "relationship": "works_at", "target": "acme"}]
    file = tmp_path / "memories.json"
    file.write_text(
        json.dumps({"results": [filling_a_request, {**HOSTED, "user_id": "u2"}], "relations": relations})
    )
    ended = try_respool("import", file, "--url", facts.api.server.url, "--json")
    assert json.loads(ended.stdout) == {"imported": 2, "already_there": 0, "relations_left_out": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps([HOSTED, {**LIBRARY, "created_at": "30/09/2024"}]), '"results.1.created_at"'),
        (json.dumps([HOSTED, {**LIBRARY, "user_id": None}]), "needs a user_id"),
        (json.dumps([HOSTED, {**HOSTED, "memory": "Another text"}]), "earlier memory"),
        (str([HOSTED]), "json.dump"),
    ],
)
def test_a_faulty_file_imports_nothing(facts, tmp_path, text, cause):
    file = tmp_path / "memories.json"
    file.write_text(text)
    assert cause in complaint_of("import", file, "--url", facts.api.server.url)
    assert facts.all() == []
