"""Which tests also run against three nodes; see three_nodes.py."""

PATHS = ["tests/e2e", "tests/python"]

ABOUT_ONE_SERVER = {
    "operations",
    "upkeep",
    "project",
    "hosted",
    "test_bad_requests",
    "test_cli",
    "test_console",
    "test_cpp_example",
    "test_debugging_guide",
    "test_fairness",
    "test_graph_command",
    "test_lifecycle",
    "test_load",
    "test_memory_command",
    "test_metrics",
    "test_openapi",
    "test_random_crashes",
    "test_replay_scenarios",
    "test_search_index",
    "test_connection",
    "test_examples",
    "test_local",
    "test_moving",
    "test_wheel",
}


def is_about_one_server(item) -> bool:
    return not ABOUT_ONE_SERVER.isdisjoint([item.originalname, item.path.stem, item.path.parent.name])
