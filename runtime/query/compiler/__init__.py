"""Compilation of a resolved query to one parameterised SELECT statement."""
