"""Starting a server that hosts the tests' project, and which of the other tests also run on it.

The project has graphs of the same names as the native ones, which they replace. Each start imports LangGraph,
so only those in QUICK run unless RESPOOL_HOSTED_TESTS is "all", as it is in ./dev soak.
"""

import os
import sys
from pathlib import Path

from tools.servers import Server

PROJECT = Path(__file__).parent / "project"

MODULES = {
    "test_browser",
    "test_classic_streams",
    "test_concurrent_runs",
    "test_isolation",
    "test_javascript_streams",
    "test_python_clients",
    "test_sdk",
    "test_sdk_methods",
    "test_stored_secrets",
    "test_thread_protocol",
}
QUICK = {
    "test_a_cancel_ends_a_session",
    "test_a_cancelled_run_keeps_its_partial_text_and_commits_nothing_more",
    "test_a_read_only_key_changes_nothing",
    "test_every_method_of_the_javascript_sdk",
    "test_no_route_shows_a_secret_that_an_error_quotes",
    "test_no_route_shows_a_secret_to_a_read_only_key_or_a_token",
    "test_rolling_back_an_answer_asks_the_question_again",
    "test_subgraphs_and_tool_calls_have_handles",
}
# What docs/hosting.md lists as differences.
NATIVE_ONLY = {
    "test_a_background_run_is_joined_in_its_own_modes_or_in_others",  # no tasks unless they were asked for
    "test_a_message_comes_block_by_block_and_tools_report",  # ToolNode does not answer a malformed call
    "test_a_read_only_key_replays_a_run_whose_prompt_held_a_secret",  # only native graphs are replayed
    "test_a_replay_on_a_graph_that_writes_its_context_shows_a_read_only_key_no_secret",  # likewise
    "test_namespaces_filter_by_prefix_and_depth",  # no events of subgraphs unless they were asked for
}


def also_runs_hosted(module: str, test: str) -> bool:
    is_wanted = test in QUICK or os.environ.get("RESPOOL_HOSTED_TESTS") == "all"
    return module.rpartition(".")[2] in MODULES and is_wanted and test not in NATIVE_ONLY


def hosting(project: Path = PROJECT, workers: int = 1) -> list:
    """The arguments of `respool serve`."""
    return ["--project", project, "--python", sys.executable, "--workers", str(workers)]


def worker_ids(server: Server) -> list[int]:
    threads = Path(f"/proc/{server.pid}/task").glob("*/children")
    return [int(child) for children in threads for child in children.read_text().split()]
