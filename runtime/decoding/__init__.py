"""Beam search and the query grammar."""
