"""The networks of the benchmark presets. Equation numbers are those of the DDMN paper (Wang et al. 2020)."""
