"""One module for each `rowtalk` command, which holds it as `command`."""
