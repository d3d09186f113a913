"""regcheck from Python: frames, arrays and fitted models."""
