"""Parsers for stored text, dates, numbers and units."""
