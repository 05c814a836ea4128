"""The turn adapter of the benchmark presets, which are provided with their rows and generate reply text."""
