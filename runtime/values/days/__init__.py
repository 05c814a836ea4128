"""The grammar of dates and ranges of days."""
