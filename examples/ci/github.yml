# Copy to .github/workflows/regcheck.yml. Replace OWNER with the account that holds your copy of regcheck.
name: regcheck

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  regcheck:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # for the upload, in a private repository
      security-events: write # for the upload
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: OWNER/regcheck@main
        with:
          sarif-file: regcheck.sarif
      # Without code scanning, drop this step and sarif-file. The annotations and the job summary remain.
      - if: ${{ !cancelled() && hashFiles('regcheck.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: regcheck.sarif
          category: regcheck
          checkout_path: ${{ github.workspace }}/.github # without the tables, or it warns about each fingerprint
