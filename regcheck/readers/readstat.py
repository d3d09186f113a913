"""The files of SPSS (.sav, .zsav) and SAS (.sas7bdat, .xpt), through pyreadstat."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regcheck.core.errors import RegcheckError
from regcheck.core.options import Options
from regcheck.readers.files import File
from regcheck.readers.kinds.typed import TypedTable
from regcheck.readers.labelled import Labelled, Labels
from regcheck.readers.limits import batch_rows
from regcheck.readers.table import Table

CELLS_AT_ONCE = 8_000_000  # many, since each read of a compressed file starts over from its first row
XPORT_RECORD = 80  # bytes


class Clock(NamedTuple):
    """How numbers that are displayed in these formats count time. pyreadstat would make an object of each."""

    formats: str
    epoch: str
    seconds: int


SPSS_CLOCKS = [Clock("[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR", "1582-10-14", 1)]
SAS_CLOCKS = [
    Clock("DATETIME|DATEAMPM|(E|B|IS)8601D[TZN]|DTDATE|NLDATM", "1960-01-01", 1),
    Clock("(NL)?DATE|YYM|MMDDYY|DDMMYY|MMYY|MONYY|YYQ|WEEKDAT|WORDDAT|JULIAN|(E|B|IS)8601DA", "1960-01-01", 86_400),
]


def open_file(file: File, options: Options) -> Table:
    return TypedTable(ReadStat(file, options), options)


class ReadStat(Labelled):
    is_text = True  # as slow to read

    def __init__(self, file: File, options: Options) -> None:
        is_spss = file.suffix.endswith("sav")
        self.what = "an SPSS file" if is_spss else "a SAS file"
        try:
            import pyreadstat
        except ImportError:
            raise RegcheckError(
                f"{self.what} needs the labelled extra. In regcheck's checkout: pip install '.[labelled]'"
            ) from None
        self._library, self._encoding = pyreadstat, options.encoding
        self._function = "read_sav" if is_spss else "read_xport" if file.suffix == ".xpt" else "read_sas7bdat"
        self._known_clocks = SPSS_CLOCKS if is_spss else SAS_CLOCKS
        if file.suffix == ".xpt" and file.size % XPORT_RECORD:  # the format has no count of its rows
            raise RegcheckError(f"the file is cut short: a SAS transport file has records of {XPORT_RECORD} bytes.")
        super().__init__(file, options)

    def _describe(self) -> tuple[dict[str, pa.DataType], dict[str, Labels]]:
        _, about = self._read(metadataonly=True)
        numeric = [name for name in about.column_names if about.readstat_variable_types[name] != "string"]
        shown = {name: (about.original_variable_types[name] or "").upper() for name in numeric}
        self._clocks = {
            name: clock
            for name in numeric
            for clock in reversed(self._known_clocks)
            if re.match(clock.formats, shown[name])
        }
        types = dict.fromkeys(about.column_names, pa.string()) | dict.fromkeys(numeric, pa.float64())
        sets = about.value_labels | self._catalog()
        labels: dict[str, Labels] = {
            name: {value: label for value, label in sets[used].items() if not isinstance(value, str) and value == value}
            for name in numeric
            if (used := about.variable_to_label.get(name)) in sets and name not in self._clocks
        }
        return types | dict.fromkeys(self._clocks, pa.timestamp("ms")), labels

    def _catalog(self) -> Any:
        """SAS keeps value labels in a file of their own, beside the data."""
        if self._function != "read_sav" and self._file.is_local:
            path = self._file.path
            for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
                if catalog.is_file():
                    return self._library.read_sas7bcat(str(catalog), encoding=self._encoding)[1].value_labels
        return {}

    def _frames(self, names: list[str]) -> Iterator[Any]:
        limit, step = max(1, CELLS_AT_ONCE // len(names)), batch_rows(8 * len(names))
        for offset in count(0, limit):
            frame, _ = self._read(usecols=names, row_offset=offset, row_limit=limit)
            for name in self._clocks.keys() & names:
                clock = self._clocks[name]
                elapsed = (frame[name].to_numpy(float) * (1000 * clock.seconds)).round().astype("timedelta64[ms]")
                frame[name] = np.datetime64(clock.epoch, "ms") + elapsed
            yield from (frame.iloc[start : start + step] for start in range(0, len(frame), step))
            if len(frame) < limit:
                return

    def _read(self, **choices: Any) -> Any:
        read = getattr(self._library, self._function)
        try:
            return read(str(self._file.path), encoding=self._encoding, disable_datetime_conversion=True, **choices)
        except UnicodeDecodeError:
            raise RegcheckError("its text is not UTF-8. Name its encoding with --encoding, such as cp1252.") from None
