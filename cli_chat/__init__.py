"""The `rowtalk` command, the terminal chat and reports."""
