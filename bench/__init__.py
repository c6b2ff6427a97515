"""Measures Respool beside LangGraph on the same machine, in one run. Start it with `./dev bench`."""

import os

# Tracing would slow the peer down, and send its runs off the machine.
os.environ["LANGSMITH_TRACING_V2"] = "false"
