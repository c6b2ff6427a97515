"""LangGraph's own suite for savers. Its release leaves out delta channels, which test_saver.py covers."""

import asyncio

from langgraph.checkpoint.conformance import checkpointer_test, validate

from respool import RespoolSaver
from tools.servers import serve


def test_every_test_of_the_conformance_suite_passes_and_none_is_skipped():
    @checkpointer_test(name="RespoolSaver")
    async def fresh_saver():
        with serve() as server:
            async with RespoolSaver.from_conn_string(server.url) as saver:
                await saver.setup()
                yield saver

    results = asyncio.run(validate(fresh_saver)).results.values()

    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_skipped for result in results) == 0
    assert sum(result.tests_passed for result in results) == 81
