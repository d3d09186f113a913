# A config of version 1. Every later release must open it, so add a new fixture rather than edit this one.
version: 1
fail-on: warning
format: json
baseline: baseline.json
ignore: [heavy-tails, autocorrelation]
rules:
  collinearity: {max-vif: 50, severity: error}
  heteroskedasticity: off
  nonlinearity: note
  constant-column:
    ignore-columns: ["batch_*"]
datasets:
  - &homes
    path: homes.csv
    target: price
    exclude: [id, "*_at"]
    categorical: []
    no-intercept: false
    encoding: utf-8
    delimiter: ","
    decimal: "."
  - <<: *homes
    path: ["hom*.csv"]
    features: living, basement
    ridge: 1e-8
    rules:
      collinearity: off
