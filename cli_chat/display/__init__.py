"""Layout of text, tables and charts for a terminal."""
