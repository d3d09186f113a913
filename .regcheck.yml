# The example tables. `regcheck lint` finds faults in the first, and none in the second.
datasets:
  - path: examples/houses.csv
    target: price
  - path: examples/deliveries.parquet
    target: minutes
    exclude: [order_id]
