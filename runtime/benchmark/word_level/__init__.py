"""The `ddmn` and `mlm` presets, which embed every token, values included."""
