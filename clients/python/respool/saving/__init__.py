"""The parts of RespoolSaver: its calls, how values travel, and what it remembers between calls."""
