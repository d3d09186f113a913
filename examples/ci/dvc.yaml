# Training depends on the report, so "dvc repro" does not train on data that fails the gate.
# DVC reruns a stage only when one of its deps changes, so they hold all that decides the verdict.
# Write the first baseline with: regcheck lint --baseline .regcheck-baseline.json --update-baseline
stages:
  regcheck:
    cmd: regcheck lint data/train.csv --baseline .regcheck-baseline.json --format json --output reports/regcheck.json
    deps:
      - data/train.csv
      - .regcheck.yml
      - .regcheck-baseline.json
    outs:
      - reports/regcheck.json:
          cache: false
  train:
    cmd: python train.py
    deps:
      - train.py
      - data/train.csv
      - reports/regcheck.json
