"""What a batch of rows looks like."""
