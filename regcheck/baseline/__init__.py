"""What a team has accepted: some findings, and a profile of each table."""
