"""polars has integers of 128 bits. Arrow opens nothing that holds one, so polars turns them into floats first."""

from __future__ import annotations

from importlib import import_module
from typing import Any, Literal

from regcheck.core.errors import RegcheckError
from regcheck.readers.files import File

WIDE = ("Int128", "UInt128")


def is_too_wide(error: Exception) -> bool:
    return "more than 64 bits" in str(error)


def narrowed(frame: Any) -> Any:
    """A polars frame, eager or lazy."""
    polars = import_module("polars")
    wide = [name for name, stored in frame.collect_schema().items() if str(stored) in WIDE]
    return frame.cast(dict.fromkeys(wide, polars.Float64)) if wide else frame


def as_decimals(series: Any) -> Any:
    """For cells that must keep every digit."""
    return series.cast(import_module("polars").Decimal(38, 0)) if str(series.dtype) in WIDE else series


def narrowed_file(file: File, format: Literal["parquet", "ipc", "ipc_stream"]) -> File:
    try:
        polars = import_module("polars")
    except ModuleNotFoundError as error:
        raise RegcheckError(
            "it holds integers of 128 bits, which only polars reads. Install polars, or cast them to Float64."
        ) from error
    with open(file.path, "rb") as stream:  # polars would take a name for a glob
        frame = polars.read_ipc_stream(stream).lazy() if format == "ipc_stream" else None
        frame = getattr(polars, f"scan_{format}")(stream) if frame is None else frame
        plain = narrowed(frame)
        if any("Int128" in str(stored) for stored in plain.collect_schema().dtypes()):
            raise RegcheckError("it holds lists or structs of 128-bit integers. Cast those to Float64.")
        return File.holding(plain.sink_parquet if format == "parquet" else plain.sink_ipc)
