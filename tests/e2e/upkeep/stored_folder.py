"""What tools/make_format_fixture.py and the test of its folder share."""

from pathlib import Path

from tests.e2e.api import Api
from tests.e2e.store import Store
from tests.e2e.upkeep.people import check

FIXTURES = Path(__file__).parent


def hold_off_compaction(data: Path) -> Path:
    """Puts a folder where the log's copy would go, and returns it."""
    (data / "log.mdb.new" / "in-the-way").mkdir(parents=True)
    return data / "log.mdb.new"


def all_in(api: Api) -> dict:
    """Every event of the streams that live, and what they come to."""
    threads, namespaces = sorted(api.search()), Store(api).namespaces(limit=1000)
    crons = sorted(api.call("POST", "/runs/crons/search", {"limit": 100}), key=lambda cron: cron["cron_id"])
    jobs = api.call("POST", "/respool/jobs/search", {})["jobs"]
    streams = [
        *(f"threads/{thread}" for thread in threads),
        *sorted({f"namespaces/{'.'.join(ns)}" for ns in namespaces + [job["namespace"] for job in jobs]}),
        *(f"crons/{cron['cron_id']}" for cron in crons),
    ]
    report = check(api)
    return {
        "counts": [report["records"], report["streams"]],
        "events": {stream: api.events(stream) for stream in streams},
        "states": {thread: [[at["values"], at["next"]] for at in api.history(thread)] for thread in threads},
        "changes": Store(api).changes([], limit=1000)["changes"],
        "jobs": jobs,
        "crons": crons,
    }
