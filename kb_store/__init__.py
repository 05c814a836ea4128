"""SQLite: import, the value index, queries and writes."""
