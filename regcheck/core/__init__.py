"""What every layer shares: errors, findings, options, hooks, and states that merge."""
