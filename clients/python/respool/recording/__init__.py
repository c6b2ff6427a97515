"""Recording a Python graph's calls to the outside in its thread, and replaying the graph on that record."""
