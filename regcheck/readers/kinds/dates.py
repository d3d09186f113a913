"""Dates as people and programs spell them."""

import re
from datetime import date

_DAY = "(?:0?[1-9]|[12][0-9]|3[01])"
_MONTH = "(?:0?[1-9]|1[0-2])"
_YEAR = "[12][0-9]{3}"
_ANY_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_NAMES = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_NAMES.split(), 1)}
_NAME = f"(?:{_NAMES.replace(' ', '|')}|{'|'.join(_MONTH_NUMBERS)}|sept)[.]?"
_NTH = f"{_DAY}(?:st|nd|rd|th|[.])?"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    "(?:(?:t|,? +)([01]?[0-9]|2[0-4]):([0-5][0-9])(?::([0-6][0-9](?:[.,][0-9]+)?))? ?([ap]m)?"
    " ?(?:z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?)?"
)

# By the order of their parts: year, month, day, and ? for a day or a month.
_SPELLINGS = {
    "ymd": f"[0-9]{{4}}[-/.](?:{_MONTH}|{_NAME})[-/.]{_DAY}|{_YEAR}年{_MONTH}月{_DAY}日",
    "dmy": f"{_NTH}[-/ ]?{_NAME},?[-/ ]?{_ANY_YEAR}",
    "mdy": f"{_NAME}[-/ ]{_NTH},?[-/ ]{_ANY_YEAR}",
    "??y": f"{_DAY}/{_DAY}/{_ANY_YEAR}|(?:{_DAY}(?:-|[.] ?)){{2}}{_YEAR}|(?:[0-3][0-9][-.]){{2}}[0-9]{{2}}",
    "ym": f"{_YEAR}[-/](?:0[1-9]|1[0-2])",
    "my": f"{_NAME}[- ]{_YEAR}|{_MONTH}/{_YEAR}",
}
DATE = f"(?i)^{_WEEKDAY}({'|'.join(_SPELLINGS.values())}){_TIME}$"

# Of the cells that match DATE, those that start with a day and a month in figures.
_PAST_TWELVE = "(?:1[3-9]|[23][0-9])"
EITHER_FIRST = "^[^0-9]*[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]"
DAY_FIRST = f"^[^0-9]*{_PAST_TWELVE}[-/.] ?{_MONTH}[-/.]"
MONTH_FIRST = f"^[^0-9]*{_MONTH}[-/.] ?{_PAST_TWELVE}[-/.]"

_EPOCH = date(1970, 1, 1).toordinal()


def is_date(cell: str) -> bool:
    # The first test spares most tables the compiling of the second.
    return bool(re.search("[0-9]{4}|[0-9][^0-9]+[0-9]{2}", cell) and re.match(DATE, cell, re.ASCII))


def days_since_1970(cell: str, day_first: bool) -> float | None:
    """In UTC, where the cell gives an offset. None for what is no date, such as 30 February."""
    match = re.match(DATE, cell.lower(), re.ASCII)
    if not match:
        return None
    day, hours, minutes, seconds, half, sign, offset_hours, offset_minutes = match.groups("")
    order = next(order for order, spelling in _SPELLINGS.items() if re.fullmatch(spelling, day))
    found = re.findall(f"[0-9]+|{'|'.join(_MONTH_NUMBERS)}", day)
    parts = dict(zip(order.replace("??", "dm" if day_first else "md"), found, strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX does
    try:
        midnight = date(year, _MONTH_NUMBERS.get(parts["m"]) or int(parts["m"]), int(parts.get("d", 1)))
    except ValueError:
        return None
    hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours or 0)
    offset = (60 * int(offset_hours or 0) + int(offset_minutes or 0)) * (-1 if sign == "-" else 1)
    second = 60 * (60 * hour + int(minutes or 0) - offset) + float(seconds.replace(",", ".") or 0)
    return ((midnight.toordinal() - _EPOCH) * 86_400 + second) / 86_400
