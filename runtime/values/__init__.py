"""The grammar of spoken dates, times and numbers."""
