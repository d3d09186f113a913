"""What a rule is, and how the rules are run."""
