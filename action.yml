name: regcheck
description: Lint regression datasets, with annotations and a job summary.
branding:
  icon: check-circle
  color: blue

inputs:
  paths:
    description: Tables or globs to lint, one on each line. By default, the datasets in .regcheck.yml.
    default: ""
  args:
    description: More options for regcheck lint, quoted as in a shell.
    default: ""
  sarif-file:
    description: Also write a SARIF report to this file. This reads the tables a second time.
    default: ""
  plugins:
    description: Plugins for pip to install, one path or URL on each line.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  python-version:
    description: The Python that runs regcheck. The job's own Python stays as it is.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install regcheck
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PLUGINS: ${{ inputs.plugins }}
      run: |
        packages=("$GITHUB_ACTION_PATH")
        while read -r line; do [ -z "$line" ] || packages+=("$line"); done <<<"$PLUGINS"
        "$PYTHON" -m venv "$RUNNER_TEMP/regcheck"
        "$RUNNER_TEMP/regcheck/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"

    # Inputs reach the script as variables, never as its text, so that nothing in them is run.
    - name: Lint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        words=$(xargs printf '%s\n' <<<"$ARGS")
        arguments=()
        while read -r line; do [ -z "$line" ] || arguments+=("$line"); done <<<"$words"$'\n--\n'"$PATHS"
        regcheck="$RUNNER_TEMP/regcheck/bin/regcheck"
        if [ -n "$SARIF_FILE" ]; then
          "$regcheck" lint --format sarif --output "$SARIF_FILE" "${arguments[@]}" || status=$?
        fi
        "$regcheck" lint --format github --output - "${arguments[@]}"
        exit "${status:-0}"
