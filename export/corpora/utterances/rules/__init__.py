"""Rules that derive statements from an utterance and its corpus labels. A rule returns None when unsure."""
