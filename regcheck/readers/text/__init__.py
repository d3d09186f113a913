"""Files made of lines: where the table is in them, and its cells as text."""
