import re

from tests.e2e.node import run_node_tests
from tests.e2e.stand_ins import ToolCall, reply_to
from tests.e2e.waiting import wait_until


def halt_until_released(model, receiver) -> None:
    """The model stops before a word such as "halt7", until `receiver` has been sent a request for /halt7."""
    frames_of = model.parts_of

    def await_release(halt: str) -> None:
        wait_until(lambda: any(request.path == f"/{halt}" for request in receiver.requests), halt)

    def halting(body: bytes):
        for frame in frames_of(body):
            for halt in re.findall(r"halt\d+", frame.decode()):
                await_release(halt)
            yield frame

    model.parts_of = halting


def test_the_javascript_sdk_streams_over_both_protocols(api, model, receiver):
    searching = ToolCall("web_search", {"query": "tides"})
    model.script = lambda asked: searching if asked.last_text == "search" else reply_to(asked.last_text)
    model.seconds_a_word = 0.04
    halt_until_released(model, receiver)
    run_node_tests("streams", api, RELEASE_URL=receiver.url)
