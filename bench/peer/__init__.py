"""The peer: LangGraph from PyPI, called in process, so it pays for no HTTP."""
