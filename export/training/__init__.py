"""Training loops, optimizers and checkpoints."""
