"""Execution: applies the defaults of roles, runs the compiled SQL and builds the result."""

from rowtalk.runtime.query.execution.results import execute_query, stream_rows

__all__ = ["execute_query", "stream_rows"]
