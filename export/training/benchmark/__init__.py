"""Training of the benchmark presets: likelihood, distillation and self-critical training."""
