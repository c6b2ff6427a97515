"""Several nodes on one PostgreSQL: their speed, and what becomes of their clients when things fail."""
