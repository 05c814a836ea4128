"""Import of files into tables, and export of rows to files."""
