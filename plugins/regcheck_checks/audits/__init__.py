"""What a solver, a model or a report would make of the table."""
