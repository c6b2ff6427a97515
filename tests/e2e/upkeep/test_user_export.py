"""`respool export --user` gives a person their data."""

import json

from tests.e2e.api import as_user
from tests.e2e.command import complaint_of, respool
from tests.e2e.upkeep.people import (
    ADA,
    BOB,
    live_a_little,
    pin,
    secret_of,
)


def test_importing_a_users_export_is_refused_in_plain_words(api, tmp_path):
    api.say("t", "hello", config=as_user(ADA))
    file = tmp_path / "ada.jsonl"
    respool("export", "--user", ADA, "-o", file, "--url", api.server.url)

    assert "a user's export cannot be imported" in complaint_of("import", file, "--url", api.server.url)


def test_an_export_does_not_replace_a_file(api, tmp_path):
    api.say("t", "hello", config=as_user(ADA))
    file = tmp_path / "export.jsonl"
    respool("export", "--user", ADA, "-o", file, "--url", api.server.url)

    assert "exists already" in complaint_of("export", "--user", BOB, "-o", file, "--url", api.server.url)
    assert "hello" in file.read_text()


def test_an_export_holds_all_of_a_users_data_and_nobody_elses(api):
    for user in (ADA, BOB):
        live_a_little(api, user)
    pin(api, BOB, "both", secret_of(BOB))
    pin(api, ADA, "both", "hers")

    text = respool("export", "--user", ADA, "--url", api.server.url)

    lines = [json.loads(line) for line in text.splitlines()]

    def of_type(kind: str) -> list[dict]:
        return [line[kind] for line in lines if line["type"] == kind]

    assert BOB not in text and secret_of(BOB) not in text
    assert [len(of_type(kind)) for kind in ("user", "thread", "cron", "job")] == [1, 5, 2, 5]
    assert all(secret_of(ADA) in str(each) for each in of_type("thread") + of_type("cron"))
    assert {item["namespace"][0] for item in of_type("item")} == {
        *("_facts", ADA, "board", "memory", "minutes", "notes", "vectors")
    }
    assert {"text": f"first {secret_of(ADA)}"} in [item["value"] for item in of_type("past_item")]
    assert f"Also {secret_of(ADA)} here" in str(of_type("job"))
