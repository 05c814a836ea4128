"""The measurements of `rowtalk bench`."""
