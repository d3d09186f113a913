"""Rows that stand apart, or should not be there."""
