"""The shared core: one array of ternary lanes, which runs the layers in turn from memory."""
