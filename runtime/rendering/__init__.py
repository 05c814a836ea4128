"""Words every reply from the statements that were executed and their results."""
