"""The numbers behind the findings: what `regcheck stats` gives."""
