"""The parts of a shared core. Each reads the header of the operation that is running."""
