"""Training for layers that are not dense."""
