from tests.e2e.node import run_node_tests
from tests.e2e.stand_ins import ToolCall, reply_to


def test_the_javascript_sdk_streams_over_both_protocols(api, model):
    searching = ToolCall("web_search", {"query": "tides"})
    model.script = lambda asked: searching if asked.last_text == "search" else reply_to(asked.last_text)
    model.seconds_a_word = 0.04
    run_node_tests("streams", api)
