"""Only read the file, as a stream of Arrow batches: decode.py FILE"""

import sys

if sys.argv[1].endswith(".csv"):
    from pyarrow import csv

    print(len(csv.read_csv(sys.argv[1])))
else:
    from pyarrow import parquet

    print(sum(map(len, parquet.ParquetFile(sys.argv[1], pre_buffer=False, buffer_size=65536).iter_batches())))
