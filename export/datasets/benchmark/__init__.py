"""Benchmark corpora as training examples and batches."""
