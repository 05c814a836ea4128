"""Model-written dialogs over everyday schemas. README.md describes the file format."""
