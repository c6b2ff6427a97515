"""Everyday calls through each interface that users call, on a small and a large input."""
