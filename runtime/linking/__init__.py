"""Links from an utterance to schema names and stored values."""
