"""Conversion of reply text to words for a speech engine."""
