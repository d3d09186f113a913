"""Plain Parquet, CSV and DataFrames, held in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from regcheck.options import Options
from regcheck.readers.table import Batch, Column, Kind, Table


class WholeTable(Table):
    def __init__(self, data: pa.Table, has_lines: bool = False) -> None:
        self.data, self.has_lines = data, has_lines
        self.columns = [_column(field) for field in data.schema]

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        row = 1
        for data in self.data.select(names).to_batches(32768):
            yield Batch(data, row)
            row += len(data)

    def lines(self, rows: Sequence[int]) -> list[int]:
        return [row + 1 for row in rows if self.has_lines]


def _column(field: pa.Field) -> Column:
    if field.type == pa.float32():
        return Column(field.name, Kind.NUMBER, 2.0**-23)
    if pa.types.is_floating(field.type) or pa.types.is_integer(field.type) or pa.types.is_boolean(field.type):
        return Column(field.name, Kind.NUMBER)
    if field.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(field.type):
        return Column(field.name, Kind.TEXT)
    return Column(field.name, Kind.OTHER, stored_as=str(field.type))


def open_file(name: str, path: Path, options: Options) -> Table:
    if name == "parquet":
        from pyarrow.parquet import ParquetFile

        return WholeTable(ParquetFile(path).read())
    from pyarrow import csv

    parse = csv.ParseOptions(delimiter="\t" if path.suffix == ".tsv" else ",", newlines_in_values=True)
    return WholeTable(csv.read_csv(path, None, parse, csv.ConvertOptions(strings_can_be_null=True)), True)


def open_frame(frame: object) -> Table:
    return WholeTable(pa.table(frame))
