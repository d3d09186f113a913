"""From what the user wrote to checked options: flags, keywords and `.regcheck.yml`."""
