"""The `edge` preset, which describes values by features and copies them."""
