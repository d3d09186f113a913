"""Findings → all of their rows, and a mended copy of the table. The mends themselves come from the rules."""
