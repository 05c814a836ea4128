"""The calendar: occurrences, planned writes, free time and undo."""
