"""From a path or a URL to the table that is there."""

import os
import weakref
from importlib import import_module
from pathlib import Path

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.files import File
from regcheck.readers.formats import BuiltIn, Reader, installed_readers, reader_by_suffix, reader_named
from regcheck.readers.places import Local, place_at
from regcheck.readers.table import Table

SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "feather", b"\xff\xff\xff\xff": "feather"}  # the last starts a stream


def open_place(text: str, options: Options) -> Table:
    place = place_at(text)
    if place.is_folder() and (place / "_delta_log").is_folder():
        from regcheck.readers.delta import open_delta

        return open_delta(place, options)
    if place.is_folder():
        from regcheck.readers.folder import open_folder

        return open_folder(place, options)
    reader = reader_by_suffix(place.name)
    if reader and not isinstance(reader, BuiltIn) and isinstance(place, Local):
        return reader.open(Path(text), options)
    file = place.file()
    is_pipe = isinstance(place, Local) and (text == "-" or not os.path.isfile(text))
    reader = reader or _reader_by_content(file, is_text=is_pipe or bool(options.delimiter))
    if isinstance(reader, BuiltIn):
        table: Table = import_module(reader.module).open_file(file, options)
    else:
        table = reader.open(file.path, options)
        weakref.finalize(table, lambda: file)  # the local copy lasts as long as the table
    return table


def _reader_by_content(file: File, is_text: bool) -> Reader:
    name = next((name for start, name in SIGNATURES.items() if file.start.startswith(start)), None)
    if name or is_text:
        return reader_named(name or "csv")
    known = ", ".join(reader.suffixes[0] for reader in installed_readers() if reader.suffixes)
    raise RegcheckError(f"its suffix is none of {known}. If it is delimited text, give --delimiter.")
