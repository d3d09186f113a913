"""`regcheck fix` from Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from regcheck.api.arguments import prepare
from regcheck.api.calls import LintKeywords, report_path
from regcheck.api.joined import Joined
from regcheck.api.report import Report
from regcheck.baseline.gate import Baseline
from regcheck.core.errors import RegcheckError
from regcheck.core.mends import Mend
from regcheck.core.options import Options
from regcheck.core.plaintext import counted, plain
from regcheck.mending.rounds import Mending, lint_gated, mend
from regcheck.readers import Table, open_table
from regcheck.readers.streams import held, is_polars, is_stream
from regcheck.reporters.changes import Change, render
from regcheck.reporters.report import TableReport
from regcheck.run import lint_table


class FixKeywords(LintKeywords, total=False):
    baseline: str | os.PathLike[str] | None
    name: str | None


@dataclass(frozen=True, eq=False, repr=False)
class FixReport:
    table: Any  # the mended copy
    changes: list[Change]
    rejects: dict[int, str]  # the reason for each row that is taken out, by its position in the input from 1
    before: Report
    after: Report  # what is left
    remarks: list[str]

    def __repr__(self) -> str:
        return render(self.before, self.after, self.changes, self.remarks).rstrip()


def fix(table: Any, *, unsafe: bool = False, **options: Unpack[FixKeywords]) -> Any:
    """A mended copy of the table, of its own kind. It takes the keywords of `lint`, but no model. See `fix_report`."""
    import logging

    done = _fixed(table, options, unsafe, whole=False)
    logger = logging.getLogger("regcheck")
    for change in done.changes:
        level = logging.WARNING if change.action == "reject" else logging.INFO
        logger.log(level, "regcheck.fix %s (%s)", plain(str(change)), change.rule)
    for remark in done.remarks:
        logger.warning("regcheck.fix: %s", plain(remark))
    return done.table


def fix_report(table: Any, *, unsafe: bool = False, **options: Unpack[FixKeywords]) -> FixReport:
    """The copy that `fix` makes, with each change, each rejected row, and the findings before and after."""
    return _fixed(table, options, unsafe, whole=True)


def _fixed(table: Any, keywords: Mapping[str, Any], unsafe: bool, whole: bool) -> FixReport:
    if keywords.get("scheduler") or type(table).__module__.startswith("dask"):
        raise RegcheckError("fix does not run on Dask. Save the table as Parquet, which `regcheck fix` streams.")
    if "model" in keywords:
        raise RegcheckError("fix takes no model=. Name its columns in features= or formula=.")
    is_path = isinstance(table, str | os.PathLike)
    keywords = {**keywords, "against": held(keywords.get("against"))}  # each round reads it again
    path, accepts = report_path(table, keywords.pop("name", None)), keywords.pop("baseline", None)
    baseline = None if accepts is None else Baseline(os.fspath(accepts))

    def lint(version: Table, options: Options) -> TableReport:
        return lint_gated(partial(lint_table, version, options, path=path, whole=whole), baseline, path)

    copy, done = (_of_file if is_path else _of_frame)(table, keywords, lint, unsafe)
    reasons = (done.rejected.reasons[at] for at in done.rejected.places.tolist())
    rejects = dict(zip(done.rejected.rows.tolist(), reasons, strict=True))
    return FixReport(copy, done.changes, rejects, Report(**vars(done.before)), Report(**vars(done.after)), done.remarks)


def _of_file(path: Any, keywords: Mapping[str, Any], lint: Any, unsafe: bool) -> tuple[pa.Table, Mending[Any]]:
    from regcheck.mending.files import FileDraft, Format

    source, options, _ = prepare(path, keywords)
    if isinstance(source, Joined):
        raise RegcheckError("to fix a file, name its columns in target=, weights= and predictions=.")
    done = mend(FileDraft(open_table(source, options), options, Format("feather")), lint, unsafe)
    assert done.copy.file
    with pa.OSFile(str(done.copy.file.path)) as stream:
        return pa.ipc.open_file(stream).read_all(), done


def _of_frame(table: Any, keywords: Mapping[str, Any], lint: Any, unsafe: bool) -> tuple[Any, Mending[Any]]:
    from regcheck.mending.frames import FrameDraft, without_columns

    frame, restore = _workable(table)
    source, options, _ = prepare(table if isinstance(table, np.ndarray) else frame, keywords)
    added = source.added if isinstance(source, Joined) else {}

    def reopen(version: Any, options: Options) -> Table:
        opened = open_table(version, options)
        if added:
            opened = Joined(opened, version.index if hasattr(version, "iloc") else None)
            opened.added = added
        return opened

    def is_allowed(mend: Mend) -> bool:
        """The caller keeps the arrays, which must still match the copy row for row."""
        return not added or (mend.action != "reject" and added.keys().isdisjoint(mend.columns))

    done = mend(FrameDraft(frame, reopen(frame, options), options, reopen), lint, unsafe, is_allowed)
    if any(not is_allowed(mend) and (mend.safe or unsafe) for found in done.before.findings for mend in found.mends):
        remark = f"Some mends are not made, so that the copy still matches {counted(len(added), 'array')} row for row."
        done = replace(done, remarks=[*done.remarks, remark])
    copy = done.copy.frame
    return restore(without_columns(copy, set()) if copy is frame else copy), done


def _workable(table: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The table as a kind of frame that can be mended, and the way back. The result shares no cell that can change."""
    if isinstance(table, np.ndarray) and table.ndim == (1 if table.dtype.names else 2):
        return _of_array(table)
    if isinstance(table, Mapping):
        return table, lambda copy: {key: getattr(cells, "copy", lambda c=cells: c)() for key, cells in copy.items()}
    if is_polars(table, "LazyFrame"):
        return table.collect(), lambda copy: copy.lazy()
    if is_polars(table, "DataFrame"):
        return table, _same
    if isinstance(table, pa.RecordBatch):
        return pa.table(table), lambda copy: copy.combine_chunks().to_batches()[0]
    return (held(table), _same) if is_stream(table) else (table, lambda copy: copy.copy())


def _of_array(array: Any) -> tuple[Any, Callable[[Any], Any]]:
    if array.dtype.names:
        columns = {name: array[name] for name in array.dtype.names}
        return columns, lambda copy: _structured(copy).view(type(array))
    stack = np.ma.column_stack if np.ma.isMaskedArray(array) else np.column_stack
    columns = {
        f"x{at}": column for at, column in enumerate(np.asarray(array).T if type(array) is np.matrix else array.T)
    }
    return columns, lambda copy: stack(list(copy.values()))


def _structured(columns: Mapping[str, Any]) -> Any:
    fields = [(name, cells.dtype, cells.shape[1:]) for name, cells in columns.items()]
    array = np.empty(len(next(iter(columns.values()))), fields)
    for name, cells in columns.items():
        array[name] = cells
    return array


def _same(frame: Any) -> Any:
    return frame
