"""Reads Keras's `.h5` and `.keras` files as their own configuration says, with no Keras."""
