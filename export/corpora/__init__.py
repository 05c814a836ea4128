"""The public corpora, converted to dialog files."""
