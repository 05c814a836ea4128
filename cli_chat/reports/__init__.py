"""Output of a replay: console, JUnit and HTML."""
