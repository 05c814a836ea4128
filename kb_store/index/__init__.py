"""The value index and the spatial index."""
