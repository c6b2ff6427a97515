"""The worker that runs a LangGraph project for `respool serve --project`."""
