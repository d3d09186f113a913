# Training depends on the report, so "dvc repro" does not train on data that fails the gate.
stages:
  regcheck:
    cmd: regcheck lint data/train.csv --format json --output reports/regcheck.json
    deps:
      - data/train.csv
      - .regcheck.yml
    outs:
      - reports/regcheck.json:
          cache: false
  train:
    cmd: python train.py
    deps:
      - train.py
      - data/train.csv
      - reports/regcheck.json
