"""The error base class, and the errors that callers distinguish."""


class RowtalkError(Exception):
    """An error that the user can act on. Its message is one line that names the cause."""


class QueryTimeoutError(RowtalkError):
    """A query ran for longer than `limits.QUERY_TIMEOUT_SECONDS`."""


class DatabaseLockedError(RowtalkError):
    """Another connection held a lock for longer than `limits.LOCK_WAIT_SECONDS`."""
