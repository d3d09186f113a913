# The example tables. `regcheck lint` finds faults in the first two, and none in the last.
datasets:
  - path: examples/parcels.csv
    target: cost
  - path: examples/houses.csv
    target: price
  - path: examples/deliveries.parquet
    target: minutes
    exclude: [order_id]
