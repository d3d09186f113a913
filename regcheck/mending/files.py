"""The versions of a table that is mended from file to file. Each copy is a temporary file until it is saved."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from importlib import import_module
from typing import IO, NamedTuple

import pyarrow as pa

from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.mending.copying import Copy
from regcheck.mending.plan import Done, Plan
from regcheck.mending.rounds import Rejected
from regcheck.mending.splicing import Splicer
from regcheck.mending.stored import Stored, stored_cells, with_index
from regcheck.mending.writers import Dialect
from regcheck.readers import open_table
from regcheck.readers.files import UNPACKERS, File
from regcheck.readers.formats import data_format
from regcheck.readers.kinds.forms import QUOTED_NA
from regcheck.readers.kinds.typed import READABLE
from regcheck.readers.table import Kind, Table

DELIMITERS = {".tsv": "\t", ".tab": "\t", ".psv": "|"}  # that a name promises


class Format(NamedTuple):
    name: str  # csv, parquet or feather
    delimiter: str | None = None
    packer: str | None = None  # a module of the standard library

    @classmethod
    def of(cls, path: str) -> Format:
        stem, suffix = os.path.splitext(path.lower())
        if packer := UNPACKERS.get(suffix):
            suffix = os.path.splitext(stem)[1]
        name = "csv" if suffix == ".txt" else data_format(f"table{suffix}")
        is_stream = suffix == ".arrows"  # another layout than Feather's, which is the one that is written
        if name != "csv" and (packer or is_stream or name not in ("parquet", "feather")):
            raise RegcheckError(f"cannot write {path}: its suffix must be .parquet, .feather, .csv, .tsv or .csv.gz.")
        return cls(name, DELIMITERS.get(suffix), packer)

    def save(self, file: File, into: IO[bytes]) -> None:
        with open(file.path, "rb") as plain:
            if self.packer is None:
                shutil.copyfileobj(plain, into, 2**22)
                return
            nameless = {"filename": "", "mtime": 0, "compresslevel": 6}  # so that equal tables make equal files
            module = import_module(self.packer)
            packing = module.GzipFile(mode="wb", fileobj=into, **nameless) if self.packer == "gzip" else None
            with packing or module.open(into, "wb") as packed:
                shutil.copyfileobj(plain, packed, 2**22)


@record
class FileDraft:
    table: Table
    options: Options
    format: Format  # of its copies
    name: str = ""  # of the input
    file: File | None = None  # of a copy
    is_faithful: bool = False

    @property
    def is_copy(self) -> bool:
        return self.file is not None

    def mended(self, plan: Plan, options: Options) -> tuple[FileDraft, Done]:
        stored, results = stored_cells(self.table), []
        dialect = self._dialect(stored, self.format)
        is_text = self.format.name == "csv"
        for column in self.table.columns if is_text else ():
            if column.kind is Kind.VECTOR and column.name in plan.design.names:
                raise RegcheckError(f"as text, the lists of {column.name} would be no features. Write a .parquet file.")
        if is_text or any(step.mend.action == "reject" for step in plan.steps):
            stored = with_index(stored, plan.rows)
        is_spliced = is_text and stored.delimiter == dialect.delimiter

        def write(stream: IO[bytes]) -> None:
            if is_spliced:
                results.append(Splicer(stored, plan).write(stream))
            else:
                results.append(Copy(stored, self.format.name, dialect, plan.design.names).mended(stream, plan))

        # Arrow's allocator keeps what the threads of one step have freed from those of the next.
        pa.default_memory_pool().release_unused()
        file = File.holding(write, f".{self.format.name}")
        pa.default_memory_pool().release_unused()
        delimiter = dialect.delimiter if is_text else None
        options = replace(options, delimiter=delimiter, encoding=dialect.encoding, sheet=None)
        is_faithful = is_spliced or (not is_text and stored.keeps_types)
        try:
            table = open_table(file.path, options)
        except RegcheckError as error:
            raise RegcheckError(f"its copy cannot be read: {error}") from error
        return FileDraft(table, self._same_model(table, options, plan), self.format, "", file, is_faithful), results[0]

    def _same_model(self, copy: Table, options: Options, plan: Plan) -> Options:
        """As text, an index or a struct would pass for a feature, and a category of digits for a number."""
        kinds = {column.name: column.kind for column in self.table.columns if column.kind in READABLE}
        others = [column.name for column in copy.columns if column.kind in READABLE and column.name not in kinds]
        numbers = {column.name for column in copy.columns if column.kind is Kind.NUMBER}
        coded = [name for name in plan.design.codings if name in numbers and kinds.get(name) is Kind.TEXT]
        categorical = options.categorical if options.formula else (*options.categorical, *coded)
        return replace(options, exclude=(*options.exclude, *others), categorical=categorical)

    def rejects(self, rejected: Rejected, rows: int, format: Format) -> File:
        stored = with_index(stored_cells(self.table), rows)
        copy = Copy(stored, format.name, self._dialect(stored, format))
        return File.holding(lambda stream: copy.rejects(stream, rejected))

    def _dialect(self, stored: Stored, format: Format) -> Dialect:
        """That of the input, unless the output's name promises another delimiter."""
        if format.name != "csv":
            return Dialect()
        is_named = any(f".{part}" in DELIMITERS for part in os.path.basename(self.name).lower().split(".")[1:])
        own = None if is_named or len(stored.delimiter or "") != 1 else stored.delimiter
        encoding, level_na = (stored.text.encoding, QUOTED_NA) if stored.text else (None, "NA")
        return Dialect(format.delimiter or own or ",", encoding, self.options.decimal or ".", level_na)
