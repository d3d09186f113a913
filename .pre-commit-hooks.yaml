- id: regcheck
  name: regcheck
  description: Lint the regression datasets that a commit changes.
  entry: regcheck lint --changed
  language: python
  require_serial: true
  # Tables, the config and the baseline. With datasets in the config, regcheck passes over every other table.
  files: |
    (?xi)
      \.(csv|tsv|tab|psv|txt|jsonl|ndjson)(\.(gz|bz2|xz|zst|zip))?$
    | \.(parquet|parq|pq|feather|arrows?|ipc|xls[xm]|dta|z?sav|sas7bdat|xpt)$
    | (^|/)[^/]+=[^/]*/[^/.]+$  # Hive gives its files no suffix
    | (^|/)_delta_log/
    | (^|/)[^/]*regcheck[^/]*\.ya?ml$
    | (^|/)[^/]*baseline[^/]*\.json$
