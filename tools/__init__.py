"""Development tools, and the process helpers that the tests and benchmarks share."""
