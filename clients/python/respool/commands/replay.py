"""`respool replay THREAD --python MODULE:GRAPH`."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence

from respool.commands import printable, users_object
from respool.errors import RespoolError
from respool.local import LocalServerError
from respool.recording.replay import replay
from respool.saver import RespoolSaver


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "respool replay",
        description="Run today's Python graph on what a thread recorded, and compare.",
        epilog="Example:\n  respool replay trip --python search_agent:builder --data respool-data",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("thread", metavar="THREAD")
    parser.add_argument("--python", required=True, metavar="MODULE:GRAPH", help="the graph, or its builder")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--url", help="a running server (default: the graph's own checkpointer)")
    place.add_argument("--data", metavar="DIR", help="a data folder")
    parser.add_argument("--context", type=json.loads, metavar="JSON", help="the runtime context of its runs")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    arguments = parser.parse_args(words)

    graph = users_object(arguments.python)
    graph = graph.compile() if hasattr(graph, "compile") else graph
    try:
        saver = _saver_at(arguments.url, arguments.data)
        result = replay(graph, arguments.thread, saver=saver, context=arguments.context)
    except (RespoolError, LocalServerError, ValueError) as error:
        sys.exit(printable(f"respool: {error}"))
    shown = {"identical": result.identical, **dataclasses.asdict(result)}
    print(json.dumps(shown) if arguments.json else printable(str(result)))
    return int(not result.identical)


def _saver_at(url: str | None, folder: str | None) -> RespoolSaver | None:
    if url:
        return RespoolSaver(url)
    return RespoolSaver.local(folder) if folder else None
