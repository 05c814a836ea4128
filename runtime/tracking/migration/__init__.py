"""Readers for the formats of rowtalk 0.1: its commands, session dumps and bundle manifests."""
