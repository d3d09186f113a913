"""How to read a column of text, from a tally of its cells that does not depend on their order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from regcheck.readers.kinds.forms import DATES, NUMBERS, ONLY_WITH, OTHER_MARK, Form, Sort, form_of
from regcheck.readers.table import Kind

MOST_GRADES = 15  # more distinct numbers than this are measurements, not levels such as 1, 2, 3 and "4+"
STRAY_SHARE = 0.05  # a word that is rarer than this is no level


@dataclass
class Tally:
    forms: Counter[Form] = field(default_factory=Counter)
    # Distinct cells, until there are more than MOST_GRADES.
    numbers: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, cells: Collection[str]) -> Tally:
        forms = {cell: form_of(cell) for cell in cells}
        numbers = {cell for cell, form in forms.items() if form.sort in NUMBERS}
        words = {cell for cell, form in forms.items() if form.sort is Sort.WORD}
        return cls(Counter(map(forms.__getitem__, cells)), numbers, words)

    def __add__(self, other: Tally) -> Tally:
        numbers = self.numbers if len(self.numbers) > MOST_GRADES else self.numbers | other.numbers
        words = self.words if len(self.words) > MOST_GRADES else self.words | other.words
        return Tally(self.forms + other.forms, numbers, words)

    def sorts(self) -> Counter[Sort]:
        """Of the cells that are not missing."""
        counts: Counter[Sort] = Counter()
        for form, count in self.forms.items():
            if form.sort is not Sort.MISSING:
                counts[form.sort] += count
        return counts


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    mark: str = "."
    unit: str = ""
    booleans: bool = False
    day_first: bool = False
    doubt: str = ""  # why the column cannot be read safely, to follow its name

    def reads(self, form: Form) -> bool:
        """Whether a cell of this form has a value in a NUMBER column."""
        if form.sort is Sort.BOOLEAN:
            return self.booleans
        return (
            form.sort in NUMBERS and form.sort is not ONLY_WITH[OTHER_MARK[self.mark]] and form.unit in ("", self.unit)
        )


@dataclass(frozen=True)
class Notation:
    """What is known of a table's decimal mark, apart from the column at hand."""

    stated: str | None = None  # by --decimal
    delimiter: str = ","
    shown: frozenset[str] = frozenset()  # the marks that its columns prove

    def having_seen(self, tallies: Iterable[Tally]) -> Notation:
        counts = [tally.sorts() for tally in tallies]
        marks = {_proven_mark(sorts) for sorts in counts if 2 * _count(sorts, NUMBERS) > sorts.total()}
        return replace(self, shown=frozenset(mark for mark in marks if mark))

    @property
    def likely(self) -> str:
        return self.stated or ("," if self.shown == {","} else ".")

    def mark_for(self, sorts: Counter[Sort]) -> str | None:
        """None where the numbers read differently with each mark, and nothing tells which is meant."""
        if known := self.stated or _proven_mark(sorts):
            return known
        like_point, like_comma = sorts[Sort.LIKE_POINT], sorts[Sort.LIKE_COMMA]
        if not like_point and not like_comma:
            return self.likely
        if "," in self.shown:
            # Between commas, an unquoted 1.234 is too usual to overrule.
            return None if "." in self.shown or (like_point and self.delimiter == ",") else ","
        is_usual = self.delimiter == "," or (self.delimiter != ";" and not like_comma)
        return "." if self.shown or is_usual else None


def judge(tally: Tally, notation: Notation) -> Verdict:
    sorts = tally.sorts()
    present, numbers = sorts.total(), _count(sorts, NUMBERS)
    if 2 * _count(sorts, DATES) > present:
        return _date_verdict(sorts)
    if sorts[Sort.CODE] and numbers == sorts[Sort.CODE] + sorts[Sort.WHOLE]:
        return Verdict(Kind.TEXT)
    labels = [form for form in tally.forms if form.sort is Sort.WHOLE and form.minus in ("()", "trailing")]
    if labels and sum(tally.forms[form] for form in labels) == numbers:  # such as (1), or the age group 50-
        return Verdict(Kind.TEXT)
    booleans = sorts[Sort.BOOLEAN] if len(tally.numbers) <= 2 else 0
    if not _are_measurements(numbers + booleans, present, tally):
        return Verdict(Kind.TEXT)
    units: Counter[str] = Counter()
    for form, count in tally.forms.items():
        if form.unit:
            units[form.unit] += count
    unit = max(sorted(units), key=units.__getitem__, default="")
    mark = notation.mark_for(sorts)
    doubt = ""
    if mark is None:
        example = "1,234" if sorts[Sort.LIKE_COMMA] else "1.234"
        doubt = (
            f"is ambiguous: numbers written like {example} may have decimals or thousands. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    elif sorts[ONLY_WITH[OTHER_MARK[mark]]] > max(1, numbers / 4):
        doubt = (
            f'has many numbers that do not fit the decimal mark "{mark}". '
            "Check --decimal, or name the column in --categorical or --exclude."
        )
    return Verdict(Kind.NUMBER, mark or ".", unit, bool(booleans), doubt=doubt)


def _are_measurements(numbers: int, present: int, tally: Tally) -> bool:
    words = present - numbers
    if words and words >= numbers:
        return False
    if words <= max(1, STRAY_SHARE * present):
        return True
    # A few words that recur among varied numbers, such as "unknown" among ages, and not a mix of ticket codes.
    return len(tally.numbers) > min(MOST_GRADES, numbers / 2) and len(tally.words) <= MOST_GRADES


def _date_verdict(sorts: Counter[Sort]) -> Verdict:
    day_first, month_first = sorts[Sort.DAY_FIRST], sorts[Sort.MONTH_FIRST]
    doubt = ""
    if sorts[Sort.EITHER_FIRST] and bool(day_first) == bool(month_first):
        doubt = (
            "is ambiguous: in dates written like 01/02/2024, the day or the month may come first. "
            "Write them like 2024-02-01, or leave the column out of --features."
        )
    return Verdict(Kind.DATE, day_first=day_first > month_first, doubt=doubt)


def _proven_mark(sorts: Counter[Sort]) -> str | None:
    if not sorts[Sort.POINT] and not sorts[Sort.COMMA]:
        return None
    return "." if sorts[Sort.POINT] >= sorts[Sort.COMMA] else ","


def _count(sorts: Counter[Sort], among: frozenset[Sort]) -> int:
    return sum(count for sort, count in sorts.items() if sort in among)
