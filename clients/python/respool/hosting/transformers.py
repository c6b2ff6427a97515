"""What stream transformers make of a run: when its subgraphs begin and end, and the graph's own channels."""

import time
from typing import Any

from langgraph.stream._mux import StreamMux
from langgraph.stream.transformers import LifecycleTransformer

from respool.hosting.graphs import AnyGraph
from respool.hosting.reports import Reports


class Transformers(StreamMux):
    """They hear the one stream that the run has, from which both protocols are written."""

    def __init__(self, reports: Reports, graph: AnyGraph, with_own: bool) -> None:
        self._reports = reports
        factories: list[Any] = [LifecycleTransformer, *(graph.stream_transformers if with_own else ())]
        super().__init__(factories=factories, is_async=True)

    def modes(self) -> set[str]:
        return {mode for each in self._transformers for mode in each.required_stream_modes}

    async def hear(self, ns: tuple[str, ...], mode: str, data: Any) -> None:
        params = {"namespace": list(ns), "timestamp": int(time.time() * 1000), "data": data}
        event: Any = {"type": "event", "method": mode, "params": params}
        await self.apush(event)

    def _forward(self, method: str, item: Any) -> None:
        if method == "lifecycle":
            told = dict(item)
            ns = "|".join(told.pop("namespace"))
            self._reports.moment(
                "subgraph_began" if told["event"] == "started" else "subgraph_ended", (ns,), told
            )
        elif method.startswith("custom:"):
            self._reports.moment("custom", ("",), {"name": method.removeprefix("custom:"), "payload": item})
