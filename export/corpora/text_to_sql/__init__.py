"""Spider, Spider-Syn, SParC and CoSQL, with their gold SQL converted to query notation."""
