"""Cells that do not mean what they say."""
