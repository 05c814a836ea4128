"""One reader for each import format. Each turns a `Source` into a `SourceTable`."""
