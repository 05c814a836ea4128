"""Turns a template of the phrase bank into an utterance and the request that it expresses."""
