"""Training and dev data from public corpora of utterances that people wrote."""
