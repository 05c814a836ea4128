"""Dialog state, statement dispatch, confirmation and dumps."""
