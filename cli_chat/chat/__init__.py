"""The terminal chat, the piped chat and the line protocol."""
