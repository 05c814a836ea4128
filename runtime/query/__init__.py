"""The query tree, its notation, join planning and the SQL compiler."""
