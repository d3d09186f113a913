"""What the cells of a source mean: numbers, dates or levels, and which rows are no data."""
