"""One training recipe for each model."""
