"""Reading X, y and parameters: each is checked here, and refused by name."""
