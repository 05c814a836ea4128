"""One reader for each corpus. Each yields labelled conversations."""
