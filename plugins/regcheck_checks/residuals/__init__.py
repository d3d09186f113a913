"""What the fit leaves over."""
