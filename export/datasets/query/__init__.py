"""Training examples and batches for the built-in model."""
