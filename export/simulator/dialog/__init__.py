"""The simulated user: dialog moves, and the gold statements that answer them."""
