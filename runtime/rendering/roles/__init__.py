"""Conversational wording for tables that have a role."""
