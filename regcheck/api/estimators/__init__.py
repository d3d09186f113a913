"""Fitted models, read by their attributes: none of their libraries is imported."""
