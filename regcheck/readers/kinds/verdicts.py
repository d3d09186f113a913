"""How to read a column of text, from a tally of its cells that does not depend on their order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from regcheck.readers.kinds.forms import DATES, NUMBERS, ONLY_WITH, OTHER_MARK, WORD, Form, Sort, form_of
from regcheck.readers.kinds.suffixes import MULTIPLIERS, Suffixes, interpret, is_measure
from regcheck.readers.table import Kind

MOST_GRADES = 15  # more distinct numbers than this are measurements, not levels such as 1, 2, 3 and "4+"
STRAY_SHARE = 0.05  # a word that is rarer than this is no level
MOST_FORMS = 1000  # that a tally tells apart. Only text such as "12 Elm" has more, one for each name


@dataclass(slots=True)
class Tally:
    forms: Counter[Form] = field(default_factory=Counter)
    # Distinct cells, until there are more than MOST_GRADES. Few columns need theirs, and a tuple is small.
    numbers: tuple[str, ...] = ()
    tagged: tuple[str, ...] = ()  # numbers with a suffix or a flag
    words: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: Collection[str]) -> Tally:
        forms = {cell: form_of(cell) for cell in cells}
        examples: tuple[list[str], ...] = [], [], [], []
        for cell, form in forms.items():
            examples[group_of(form)].append(cell.strip())
        return cls(Counter(map(forms.__getitem__, cells)), *map(_few, examples[:3]))

    def __add__(self, other: Tally) -> Tally:
        forms = self.forms + other.forms
        if len(forms) > MOST_FORMS:
            for form, _ in forms.most_common()[MOST_FORMS:]:
                if form.suffix:
                    forms[WORD] += forms.pop(form)
        examples = self.numbers + other.numbers, self.tagged + other.tagged, self.words + other.words
        return Tally(forms, *map(_few, examples))

    def sorts(self, suffixes: Collection[str] | None = None) -> Counter[Sort]:
        """Of the cells that are not missing. A tagged number is a word, unless its suffix, if any, is given."""
        counts: Counter[Sort] = Counter()
        for form, count in self.forms.items():
            if form.is_tagged and (suffixes is None or (form.suffix and form.suffix not in suffixes)):
                counts[Sort.WORD] += count
            elif form.sort is not Sort.MISSING:
                counts[form.sort] += count
        return counts

    def outline(self) -> Hashable:
        """All that a verdict depends on."""
        return frozenset(self.forms.items()), len(self.numbers), len(self.tagged), len(self.words)

    def obstacle(self) -> str:
        """Of text that has numbers in it, a cell that keeps it from being read as numbers."""
        if not self.numbers and not self.tagged:
            return ""
        odd = (cell for cell in self.numbers if form_of(cell).sort is Sort.CODE or not form_of(cell).bare_with)
        return next(chain(self.words, self.tagged, odd), "")


def group_of(form: Form) -> int:
    """The place among a tally's examples: numbers, tagged numbers, words, or none."""
    return int(form.is_tagged) if form.sort in NUMBERS else 2 if form.sort is Sort.WORD else 3


def _few(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(cells))[: MOST_GRADES + 1]


class Verdict(NamedTuple):
    kind: Kind
    mark: str = "."
    unit: str = ""
    booleans: bool = False
    day_first: bool = False
    doubt: str = ""  # why the column cannot be read safely, to follow its name
    suffixes: Suffixes = Suffixes()
    flags: tuple[str, ...] = ()  # that its numbers lose

    def reads(self, form: Form) -> bool:
        """Whether a cell of this form has a value in a NUMBER column."""
        if form.sort is Sort.BOOLEAN:
            return self.booleans
        is_on_scale = form.unit in ("", self.unit) and form.suffix in self.suffixes.read
        return form.sort in NUMBERS and form.sort is not ONLY_WITH[OTHER_MARK[self.mark]] and is_on_scale


@dataclass(frozen=True)
class Notation:
    """What is known of a table's decimal mark, apart from the column at hand."""

    stated: str | None = None  # by --decimal
    delimiter: str = ","
    shown: frozenset[str] = frozenset()  # the marks that its columns prove

    def having_seen(self, tallies: Iterable[Tally]) -> Notation:
        counts = [tally.sorts() for tally in {tally.outline(): tally for tally in tallies}.values()]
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
    suffixes = interpret(tally.forms)
    sorts = tally.sorts(suffixes.numeric)
    present, numbers = sorts.total(), _count(sorts, NUMBERS)
    if 2 * _count(sorts, DATES) > present:
        return _date_verdict(sorts)
    if sorts[Sort.CODE] and numbers == sorts[Sort.CODE] + sorts[Sort.WHOLE]:
        return Verdict(Kind.TEXT)
    labels = [form for form in tally.forms if form.sort is Sort.WHOLE and form.minus in ("()", "trailing")]
    if labels and sum(tally.forms[form] for form in labels) == numbers:  # such as (1), or the age group 50-
        return Verdict(Kind.TEXT)
    booleans = sorts[Sort.BOOLEAN] if len(tally.numbers) <= 2 else 0
    if not _are_measurements(tally, sorts, booleans, suffixes):
        return Verdict(Kind.TEXT)
    units: Counter[str] = Counter()
    for form, count in tally.forms.items():
        if form.unit and form.suffix in suffixes.read:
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
    tagged = [form for form in tally.forms if form.is_tagged and form.suffix in suffixes.read]
    flags = {tag for form in tagged for tag in (form.flag, form.suffix)} - {"", suffixes.unit}
    return Verdict(Kind.NUMBER, mark or ".", unit, bool(booleans), False, doubt, suffixes, tuple(sorted(flags)))


def _are_measurements(tally: Tally, sorts: Counter[Sort], booleans: int, suffixes: Suffixes) -> bool:
    """And not levels, of which some may look like numbers."""
    present = sorts.total()
    if not present:
        return sum(bool(form.flag) for form in tally.forms) < 2  # unlike *, ** and ***
    plain = _count(tally.sorts(), NUMBERS) + booleans
    if _outweigh(plain, present, len(tally.numbers), len(tally.words + tally.tagged)):
        return True
    numbers, distinct = _count(sorts, NUMBERS), len(tally.numbers + tally.tagged)
    has_one_measure = suffixes.numeric == {suffixes.unit} - MULTIPLIERS and is_measure(suffixes.unit)
    if not _are_varied(distinct, numbers) and not (has_one_measure and numbers == present):
        return False  # such as "1 day", "1 week" and "1 month"
    has_others = any(form.suffix and form.suffix not in suffixes.numeric for form in tally.forms)
    return _outweigh(numbers, present, distinct, len(tally.words + tally.tagged * has_others))


def _outweigh(numbers: int, present: int, distinct_numbers: int, distinct_words: int) -> bool:
    words = present - numbers
    if words >= numbers:
        return False
    # Or a few words recur among varied numbers, such as "unknown" among ages, unlike a mix of ticket codes.
    are_few = _are_varied(distinct_numbers, numbers) and distinct_words <= MOST_GRADES
    return words <= max(1, STRAY_SHARE * present) or are_few


def _are_varied(distinct: int, count: int) -> bool:
    return distinct > min(MOST_GRADES, count / 2)


def _date_verdict(sorts: Counter[Sort]) -> Verdict:
    day_first, month_first = sorts[Sort.DAY_FIRST], sorts[Sort.MONTH_FIRST]
    doubt = ""
    if sorts[Sort.EITHER_FIRST] and bool(day_first) == bool(month_first):
        doubt = (
            "is ambiguous: in dates written like 01/02/2024, the day or the month may come first. "
            "Write them like 2024-02-01, or leave the column out of --features and --time."
        )
    return Verdict(Kind.DATE, day_first=day_first > month_first, doubt=doubt)


def _proven_mark(sorts: Counter[Sort]) -> str | None:
    if not sorts[Sort.POINT] and not sorts[Sort.COMMA]:
        return None
    return "." if sorts[Sort.POINT] >= sorts[Sort.COMMA] else ","


def _count(sorts: Counter[Sort], among: frozenset[Sort]) -> int:
    return sum(count for sort, count in sorts.items() if sort in among)
