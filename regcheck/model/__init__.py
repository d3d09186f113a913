"""The fit, and a block of rows against it."""
