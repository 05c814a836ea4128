"""Connections, schema inspection and writes."""
