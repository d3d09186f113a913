"""What the letters after the numbers of a column mean: one unit, several, or flags such as "p" for provisional."""

import re
from collections import Counter
from typing import NamedTuple

from regcheck.readers.kinds.forms import FLAG_LETTERS, NUMBERS, Form

NEARLY_ALL = 0.95  # of the numbers. Letters that are no known unit must follow this many, unlike those of seat 12A
MULTIPLIERS = frozenset({"k", "K", "m", "M", "B", "mn", "bn", "thousand", "million", "billion", "lakh", "crore"})
_MEASURE = (
    "[µμmck]?[gmlL]|t|tonne|ton|lb|oz|in|inche?|ft|feet|yd|mi|mile|ha|acre|sq.*|[ck]?m[23²³]|cc|gal|°[CF]?|[kMG]Wh?"
    "|[nµμm]s|sec|second|min|minute|h|hr|hour|day|week|month|yr|year|[kKMGT]i?B|[kMG]?Hz|mph|km/h|m/s|[hkM]Pa|bar|psi"
)


class Suffixes(NamedTuple):
    numeric: frozenset[str] = frozenset()  # those that leave a cell a number, though maybe in another unit
    read: frozenset[str] = frozenset({""})  # those whose numbers are on the column's scale
    unit: str = ""


def is_measure(suffix: str) -> bool:
    return suffix in MULTIPLIERS or bool(re.fullmatch(_MEASURE, suffix))


def interpret(forms: Counter[Form]) -> Suffixes:
    counts: Counter[str] = Counter()
    for form, count in forms.items():
        if form.sort in NUMBERS:
            counts[form.suffix] += count
    if not any(counts):
        return Suffixes()
    letters = {suffix for suffix in counts if re.fullmatch(FLAG_LETTERS, suffix)} - {""}
    measures = set(filter(is_measure, counts))
    # "5 s" and "45p" have units beside "3 min" or "£2", and where no number is bare, provisional or estimated.
    has_one_currency = len({form.unit for form in forms if form.sort in NUMBERS}) == 1
    if letters and not measures and has_one_currency and ("" in counts or letters & {"p", "e"}):
        return Suffixes(frozenset(letters), frozenset({"", *letters}))
    known = measures | letters if measures else measures
    usual = max(sorted(counts), key=counts.__getitem__)
    if not usual or (usual not in known and counts[usual] < NEARLY_ALL * counts.total()):
        return Suffixes(frozenset(known))
    # A number without the unit is taken to be in it, but 950 beside 1.2k is not in thousands.
    return Suffixes(frozenset({usual, *known}), frozenset({usual} if usual in MULTIPLIERS else {usual, ""}), usual)
