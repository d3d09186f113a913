"""What one cell of text is: a number in some notation, a date, a word, or nothing."""

import re
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from regcheck.readers.kinds import dates


class Sort(IntEnum):
    MISSING = auto()
    WORD = auto()
    BOOLEAN = auto()
    WHOLE = auto()  # 12
    CODE = auto()  # 007
    SCIENTIFIC = auto()  # 1e5 and inf, which have no decimal mark
    POINT = auto()  # 1.5 and 1,234,567, which only a decimal point explains
    COMMA = auto()  # 1,5 and 1.234.567
    LIKE_POINT = auto()  # 1.234, which may be either
    LIKE_COMMA = auto()  # 1,234
    DATE = auto()  # 2024-03-13 and 13 March 2024
    DAY_FIRST = auto()  # 13/03/2024
    MONTH_FIRST = auto()  # 03/13/2024
    EITHER_FIRST = auto()  # 01/02/2024


NUMBERS = frozenset(sort for sort in Sort if Sort.WHOLE <= sort <= Sort.LIKE_COMMA)
FRACTIONS = frozenset(sort for sort in Sort if Sort.POINT <= sort <= Sort.LIKE_COMMA)
DATES = frozenset(sort for sort in Sort if sort >= Sort.DATE)
ONLY_WITH = {".": Sort.POINT, ",": Sort.COMMA}
OTHER_MARK = {".": ",", ",": "."}


class Form(NamedTuple):
    sort: Sort
    unit: str = ""  # a currency or a percent sign
    minus: str = ""  # "-", or as accountants write it: "()" or "trailing"
    bare_with: str = ""  # the decimal marks with which a float parser reads the cell as it stands
    suffix: str = ""  # letters after a number, in the singular: "kg", "day", "p"
    flag: str = ""  # a sign of a footnote, after a number or in its place: "*", "(p)"

    @property
    def is_tagged(self) -> bool:
        return self.sort in NUMBERS and bool(self.suffix or self.flag)


MISSING, WORD, BOOLEAN = Form(Sort.MISSING), Form(Sort.WORD), Form(Sort.BOOLEAN)

# Missing in any column. "None" and "-" can be levels, and "Na" is sodium.
MISSING_TEXT = (
    *("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?", "."),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
QUOTED_NA = "NA\x1f"  # how a parser passes on that NA stood in quotes: with a space that nobody types
# Missing among numbers and dates, where letter case is ignored.
MISSING_NUMBER = (*MISSING_TEXT, "None", "nil", "missing", "n.a.", "n.a", "-nan", "(null)", "-", "--", "–", "—", "..")
_WORDS = {word.lower(): MISSING for word in MISSING_NUMBER} | {"true": BOOLEAN, "false": BOOLEAN}

# Each pattern in this package that Arrow also runs keeps to what Python and RE2 read alike.
GAPS = " \u00a0\u202f\u2009'’"
_UNIT = "[A-Z]{0,2}[$]|[€£¥￥₹₩₽₺₪฿¢%‰]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč"
_PAD = "[ \u00a0\u202f]{0,12}"
# As statistical offices write them, several in alphabetical order: b for a break, e for an estimate, and so on.
FLAG_LETTERS = "b?c?d?e?f?n?p?r?s?u?z?|[EPR]"
_SUFFIX = "(?:sq[.]? )?[A-Za-z°µμ/][A-Za-z°µμ/²³]{0,11}[.]?|[A-Za-zµμ/]{0,8}m[23]"
_FLAG = r"[*†‡]{1,3}|#|\([A-Za-z]\)|\[(?:[a-z]|(?:note )?[0-9]{1,3})\]"
TAG = f"{_PAD}(?:{_SUFFIX})?[)]?{_PAD}(?:{_FLAG})?$"
# What stands in the place of a number that is not known, or is withheld.
_PLACEHOLDER = rf"[-–—.…*_]+|:(?: ?(?:{FLAG_LETTERS}|m|@C))|\((?:[A-Z]|NA)\)|\[[a-z]\]"
_NUMBER = (
    f"([-+−–(]?){_PAD}({_UNIT})?{_PAD}([-+−–(]?){_PAD}"
    f"([.,]?[0-9](?:[0-9.,{GAPS}]*[0-9])?[.]?)([eE][-+]?[0-9]+)?"
    f"{_PAD}([-)]?){_PAD}(?:({_UNIT})|({_SUFFIX}))?([)]?){_PAD}({_FLAG})?"
)
_INFINITY = "(?i:[-+]?inf(?:inity)?)"
LONGEST_VALUE = 400  # the largest float, written in full
NOT_A_WORD = f"^(?:{_NUMBER}|{_INFINITY}|{_PLACEHOLDER}|(?i:{'|'.join(map(re.escape, _WORDS))}))$"
_NINES = str.maketrans("12345678", "9" * 8)


def _notation(mark: str) -> re.Pattern[str]:
    grouped = f"[1-9][0-9]{{0,2}}(?P<gap>[{OTHER_MARK[mark]}{GAPS}])(?:[0-9]{{2,3}}(?P=gap))*[0-9]{{3}}"
    return re.compile(f"(?:[0-9]*|{grouped})(?:[{mark}][0-9]*)?")


_NOTATIONS = {mark: _notation(mark) for mark in ".,"}
_MINUSES = {"": "", "+": "", "-": "-", "−": "-", "–": "-", "()": "()"}


def spelled(number: float, mark: str) -> str:
    """A number that shares its column with text, written so that its decimals cannot pass for thousands."""
    text = repr(number).removesuffix(".0")
    return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", mark)


def form_of(cell: str) -> Form:
    cell = cell.strip()
    if len(cell) > LONGEST_VALUE:
        return WORD
    shape = cell.translate(_NINES)
    form = form_of_shape(re.sub("(?<!m)[1-8]", "9", cell) if "m9" in shape else shape)  # m2 is not m3
    if form is not WORD or not dates.is_date(cell):
        return form
    orders = {
        Sort.DAY_FIRST: dates.DAY_FIRST,
        Sort.MONTH_FIRST: dates.MONTH_FIRST,
        Sort.EITHER_FIRST: dates.EITHER_FIRST,
    }
    return Form(next((sort for sort, pattern in orders.items() if re.match(pattern, cell)), Sort.DATE))


@lru_cache(maxsize=8192)
def form_of_shape(shape: str) -> Form:
    """The form of any cell but a date. Digits other than a leading zero make no difference to it."""
    if known := _WORDS.get(shape.lower()):
        return known
    if re.fullmatch(_INFINITY, shape, re.ASCII):
        return Form(Sort.SCIENTIFIC, bare_with=".,")
    match = re.fullmatch(_NUMBER, shape) if len(shape) <= LONGEST_VALUE else None
    if not match:
        is_placeholder = not shape[0].isalnum() and re.fullmatch(_PLACEHOLDER, shape)
        return Form(Sort.MISSING, flag=shape[:4]) if is_placeholder else WORD
    before, prefix, inside, digits, exponent, after, unit, suffix, closing, flag = match.groups("")
    minus = _MINUSES.get(before + inside + after + closing)
    marks = {mark: found for mark, notation in _NOTATIONS.items() if (found := notation.fullmatch(digits))}
    if minus is None or not marks or (prefix and unit) or (after and suffix):
        return WORD
    if len(marks) == 1:
        sort = ONLY_WITH[next(iter(marks))]
    elif "." in digits or "," in digits:
        sort = Sort.LIKE_POINT if "." in digits else Sort.LIKE_COMMA
        if exponent:  # thousands are not grouped in front of an exponent
            sort = Sort.POINT if "." in digits else Sort.COMMA
    elif exponent:
        sort = Sort.SCIENTIFIC
    else:
        sort = Sort.CODE if shape == digits + suffix and digits[0] == "0" and len(digits) > 1 else Sort.WHOLE
    undressed = shape in (digits + exponent, f"-{digits}{exponent}", f"+{digits}{exponent}")
    bare_with = "".join(mark for mark, found in marks.items() if undressed and not found["gap"])
    suffix = suffix.removesuffix(".")
    suffix = suffix.removesuffix("s") if len(suffix) > 2 and suffix[-2] != "/" else suffix
    flag = re.sub("[0-9]+", "n", flag)
    return Form(sort, prefix or unit, "trailing" if after == "-" else minus, bare_with, suffix, flag)
