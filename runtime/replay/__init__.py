"""Batch replay of dialog files."""
