"""What a C++ node writes to its stream. The example program has such a node."""

import subprocess
from types import SimpleNamespace

import pytest

from tests.e2e.api import Api
from tests.e2e.streams.frames import Events, command, ends_run, names, run_events, subscribe
from tools.servers import build_folder


@pytest.fixture
def api():
    with subprocess.Popen(
        [build_folder() / "tally", "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as example:
        url = next(line for line in example.stdout if "Serving" in line).split()[-1]
        with Api(SimpleNamespace(url=url)) as client:
            yield client


def test_a_custom_event_is_whole_live_and_has_context_masked_in_the_log(api):
    fields = {"input": {"word": "canary-77"}, "context": {"pet": "canary-77"}, "stream_mode": "custom"}
    with run_events(api, "tally", **fields) as events:
        live = list(events)[1]
    replayed = list(Events(api, "GET", events.location))[1]
    assert (live.name, live.data) == ("custom", {"name": "counting", "payload": "canary-77"})
    assert (replayed.id, replayed.data["payload"]) == (live.id, "[pet]")


@pytest.mark.parametrize(("channel", "count"), [("custom", 1), ("custom:counting", 1), ("custom:other", 0)])
def test_custom_channels_go_by_name(api, channel, count):
    command(api, "run.start", assistant_id="tally", input={"word": "log"})
    frames = subscribe(api, [channel, "lifecycle"]).through(ends_run)
    assert names(frames) == ["lifecycle", *["custom"] * count, "lifecycle"]
    assert all(frame.inner == {"name": "counting", "payload": "log"} for frame in frames[1:-1])
