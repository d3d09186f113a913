"""A batch of one text column, turned into levels, numbers or days.

Python looks at each distinct shape, such as `$9,999.99`, once. Arrow does the work that grows with the rows.
"""

from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any
from unicodedata import is_normalized, normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regcheck.readers.arrays import from_numpy, from_strings, to_numpy
from regcheck.readers.kinds import dates
from regcheck.readers.kinds.forms import (
    DATES,
    GAPS,
    MISSING,
    MISSING_TEXT,
    NOT_A_WORD,
    OTHER_MARK,
    QUOTED_NA,
    TAG,
    WORD,
    Form,
    Sort,
    form_of,
    form_of_shape,
)
from regcheck.readers.kinds.stored import TICKS_A_DAY
from regcheck.readers.kinds.verdicts import MOST_GRADES, Tally, Verdict, group_of
from regcheck.readers.table import Kind

FEW = 100  # distinct values or shapes, which Python sorts faster than Arrow compiles a pattern
LONGEST_STRAY = 40  # characters that are kept for the report
_MISSING_TEXT = from_strings(MISSING_TEXT)


class TextCells:
    def __init__(self, array: pa.Array) -> None:
        self._is_distinct = not pa.types.is_dictionary(array.type)  # a stored dictionary may repeat a value
        if self._is_distinct:
            array = (array if array.type == pa.string() else array.cast(pa.large_string())).dictionary_encode()
        self._indices = array.indices.cast(pa.int32())
        self._stored = array.dictionary.cast(pa.string())
        self._values = pc.utf8_trim_whitespace(self._stored)

    def tally(self) -> Tally:
        forms, which = self._forms
        uses = np.bincount(self._positions, minlength=len(which) + 1)
        counts = Counter({MISSING: int(uses[-1])})
        for form, count in zip(forms, np.bincount(which, uses[:-1], len(forms)).tolist(), strict=True):
            counts[form] += int(count)
        used = uses[:-1] > 0
        groups = np.array([group_of(form) for form in forms], np.int8)[which]
        return Tally(+counts, *(self._examples(used & (groups == group)) for group in range(3)))

    def read(self, verdict: Verdict, is_padded: bool = True) -> tuple[pa.Array, dict[int, str]]:
        """The values, and by position the words that became null. `is_padded` text has no null of its own."""
        if verdict.kind is Kind.TEXT:
            return self._levels(is_padded), {}
        values = self._days(verdict.day_first) if verdict.kind is Kind.DATE else self._numbers(verdict)
        is_stray = np.isnan(values) & self._where([form.sort is not Sort.MISSING for form in self._forms[0]])
        strays = {}
        if is_stray.any():
            rows = np.flatnonzero(np.append(is_stray, False)[self._positions])
            words = pc.utf8_slice_codeunits(self._values, 0, LONGEST_STRAY).take(from_numpy(self._positions[rows]))
            strays = dict(zip(rows.tolist(), words.to_pylist(), strict=True))
        return from_numpy(values, ~np.isnan(values)).take(self._indices), strays

    def _levels(self, is_padded: bool) -> pa.Array:
        values = self._values if is_padded else self._stored
        data = values.buffers()[2]
        if data and not data.to_pybytes().isascii():
            values = _composed(values)
        is_level = ~to_numpy(pc.is_in(self._values, value_set=_MISSING_TEXT))
        if not is_level.all():  # where a missing cell would be written otherwise, NA is North America or Namibia
            is_level |= to_numpy(pc.is_in(self._stored, value_set=from_strings([QUOTED_NA if is_padded else "NA"])))
        if self._is_distinct and is_level.all() and values.equals(self._stored):
            return pa.DictionaryArray.from_arrays(self._indices, values, safe=False)
        levels = values.take(from_numpy(np.arange(len(values)), is_level)).dictionary_encode()
        return pa.DictionaryArray.from_arrays(levels.indices.take(self._indices), levels.dictionary, safe=False)

    def _numbers(self, verdict: Verdict) -> NDArray[np.float64]:
        forms, mark = self._forms[0], verdict.mark
        numbers = np.full(len(self._values), np.nan)
        readable = self._where([verdict.reads(form) for form in forms])
        boolean = readable & self._where([form.sort is Sort.BOOLEAN for form in forms])
        bare = readable & self._where([mark in form.bare_with for form in forms])
        dressed = readable & ~bare & ~boolean
        if boolean.any():
            numbers[boolean] = to_numpy(self._pick(boolean).cast(pa.bool_()))
        if bare.any():
            numbers[bare] = _floats(self._pick(bare), mark)
        if dressed.any():
            digits = self._pick(dressed)
            if any(form.is_tagged for form in forms):
                digits = pc.replace_substring_regex(digits, TAG, "", max_replacements=1)
            digits = pc.ascii_trim(_without(digits, forms, OTHER_MARK[mark]), "+-()")
            numbers[dressed] = _floats(digits, mark)
            numbers[dressed & self._where([bool(form.minus) for form in forms])] *= -1
        return numbers

    def _days(self, day_first: bool) -> NDArray[np.float64]:
        forms, which = self._forms
        is_date = self._where([form.sort in DATES for form in forms])
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # unless all are in ISO 8601, with offsets or without
                instants = self._pick(is_date).cast(pa.timestamp("us", zone))
                days = np.full(len(is_date), np.nan)
                days[is_date] = to_numpy(instants.view(pa.int64())) / TICKS_A_DAY["us"]
                return days
        orders = [form.sort is Sort.DAY_FIRST or (day_first and form.sort is not Sort.MONTH_FIRST) for form in forms]
        cells = zip(self._values.to_pylist(), which.tolist(), strict=True)
        return np.array([dates.days_since_1970(cell or "", orders[form]) for cell, form in cells], np.float64)

    @cached_property
    def _positions(self) -> NDArray[Any]:
        """Of each row among the distinct values; one past them for null."""
        return to_numpy(self._indices, len(self._values))

    @cached_property
    def _forms(self) -> tuple[list[Form], NDArray[Any]]:
        """Some forms, and which of them each distinct value has."""
        if len(self._values) <= FEW:
            return [form_of(cell or "") for cell in self._values.to_pylist()], np.arange(len(self._values))
        encoded = _shapes(self._values).dictionary_encode()
        shapes, which = encoded.dictionary, to_numpy(encoded.indices, -1)
        telling = np.arange(len(shapes))
        if len(shapes) > FEW:
            telling = np.flatnonzero(_matches(shapes, NOT_A_WORD))
            shapes = shapes.take(from_numpy(telling))
        texts = shapes.to_pylist()
        numbering = {WORD: 0, MISSING: 1}
        by_shape = np.zeros(len(encoded.dictionary) + 1, np.intp)
        by_shape[telling] = [numbering.setdefault(form_of_shape(text), len(numbering)) for text in texts]
        by_shape[-1] = numbering[MISSING]
        forms, which = list(numbering), by_shape[which]
        self._mark_dates(which == numbering[WORD], forms, which)
        return forms, which

    def _mark_dates(self, among: NDArray[np.bool_], forms: list[Form], which: NDArray[Any]) -> None:
        def mark(within: NDArray[np.bool_], pattern: str, sort: Sort) -> NDArray[np.bool_]:
            found = within.copy()
            if within.any():
                found[within] = _matches(self._pick(within), pattern)
                which[found] = len(forms)
                forms.append(Form(sort))
            return found

        in_figures = mark(mark(among, dates.DATE, Sort.DATE), dates.EITHER_FIRST, Sort.EITHER_FIRST)
        mark(in_figures, dates.DAY_FIRST, Sort.DAY_FIRST)
        mark(in_figures, dates.MONTH_FIRST, Sort.MONTH_FIRST)

    def _examples(self, chosen: NDArray[np.bool_]) -> tuple[str, ...]:
        return tuple(self._pick(chosen).unique()[: MOST_GRADES + 1].to_pylist()) if chosen.any() else ()

    def _where(self, by_form: list[bool]) -> NDArray[np.bool_]:
        chosen: NDArray[np.bool_] = np.array(by_form, bool)[self._forms[1]]
        return chosen

    def _pick(self, chosen: NDArray[np.bool_]) -> pa.Array:
        return self._values.filter(from_numpy(chosen))


def _composed(values: pa.Array) -> pa.Array:
    """With one spelling for an accented letter. Before version 26, Arrow's own NFC decomposes."""
    texts = values.to_pylist()
    if all(is_normalized("NFC", text or "") for text in texts):
        return values
    return from_strings([normalize("NFC", text or "") for text in texts])


def _shapes(values: pa.Array) -> pa.Array:
    """The same strings with a 9 for each digit, except a zero that starts a number, and the power of a metre."""
    valid, offsets, data = values.buffers()
    text = np.frombuffer(data or b"", np.uint8)
    is_digit = text - np.uint8(ord("0")) < 10
    follows = np.zeros(len(text) + 1, bool)
    follows[1:] = is_digit | (text == ord("."))
    starts = np.zeros(len(text) + 1, bool)
    starts[np.frombuffer(offsets, np.int32, len(values), 4 * values.offset)] = True
    follows &= ~starts
    is_nine = is_digit & (follows[:-1] | (text != ord("0")))
    is_nine[1:] &= (text[:-1] != ord("m")) | starts[1 : len(text)]
    shapes = np.maximum(text, is_nine * np.uint8(ord("9")))
    return pa.Array.from_buffers(pa.string(), len(values), [valid, offsets, pa.py_buffer(shapes)], offset=values.offset)


def _without(numbers: pa.Array, forms: list[Form], thousands: str) -> pa.Array:
    """Without units, spaces and separators. A plain replacement is many times as fast as a regular expression."""
    text = numbers.buffers()[2].to_pybytes()
    for part in [*sorted({form.unit for form in forms if form.unit}, key=len, reverse=True), *GAPS, *"−–", thousands]:
        if part.encode() in text:
            numbers = pc.replace_substring(numbers, part, "")
    return numbers


def _floats(numbers: pa.Array, mark: str) -> NDArray[Any]:
    return to_numpy((numbers if mark == "." else pc.replace_substring(numbers, mark, ".")).cast(pa.float64()))


def _matches(values: pa.Array, pattern: str) -> NDArray[Any]:
    return to_numpy(pc.match_substring_regex(values, pattern), False)
