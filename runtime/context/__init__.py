"""The catalog of a KB, and the environment of a turn."""
