"""The input arrays of the built-in model."""
