"""Which tests also run against three nodes; see three_nodes.py."""

PATHS = ["tests/e2e", "tests/python"]

# Folders, files and tests, by name.
ABOUT_ONE_SERVER = {
    # The process, its command line, its pages and its workers
    *("operations", "project", "hosted", "test_bad_requests", "test_cli", "test_console", "test_cpp_example"),
    *("test_custom_events", "test_help", "test_graph_command", "test_lifecycle", "test_load"),
    *("test_memory_command", "test_openapi", "test_replay_scenarios", "test_connection", "test_examples"),
    *("test_local", "test_moving", "test_random_crashes", "test_saved_files"),
    "test_a_reader_that_stalls_holds_up_no_run_and_holds_little_memory",
    # Its folder
    *("upkeep", "test_search_index"),
    "test_a_fork_goes_on_with_an_edit_and_another_model",
    "test_a_missing_graph_or_thread_is_explained",
    "test_a_run_is_read_step_by_step_without_its_graph",
    "test_an_export_larger_than_a_request_is_replayed_and_imported_locally",
    "test_storage_is_linear_and_every_checkpoint_reads_back",
    "test_subgraphs_and_sends_do_not_store_the_conversation_again",
    "test_twice_the_turns_take_about_twice_the_disk",
    # What each node counts or embeds by itself
    *("test_fairness", "test_metrics"),
    "test_a_user_past_their_rate_waits_and_others_do_not",
    "test_a_users_runs_at_once_are_limited_across_their_threads",
    "test_an_embedder_that_changes_its_dimensions_fails_adds_and_searches",
    "test_an_embedder_that_changes_its_dimensions_fails_searches_and_harms_nothing",
    "test_no_fact_is_stored_unless_all_can_be_embedded",
    "test_reads_across_namespaces_wake_no_actor",
    "test_what_the_user_says_is_embedded_once_for_both_recall_and_extraction",
}


def is_about_one_server(item) -> bool:
    return not ABOUT_ONE_SERVER.isdisjoint([item.originalname, item.path.stem, item.path.parent.name])
