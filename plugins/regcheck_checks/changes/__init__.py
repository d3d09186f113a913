"""What has changed: along the table, since its accepted version, or since training."""
