"""Simulated conversations over tables, whose right answers come from SQL."""
