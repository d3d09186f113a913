"""Numbers, lists and equations as the findings write them."""

import math
from collections.abc import Iterable, Sequence

MOST_LISTED = 6
LONGEST_QUOTE = 40


def number(value: float, digits: int = 3) -> str:
    """Rounded for reading: 0.00312, 2.1, 8,400,000."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "infinite"
    rounded = float(f"{value:.{digits}g}") + 0.0
    if not 1e-4 <= abs(rounded) < 1e12:
        return f"{rounded:.{digits}g}"
    return f"{rounded:,.15g}" if abs(rounded) >= 1000 else f"{rounded:.15g}"


def cell(value: float) -> str:
    """A value of the table, with enough digits to find it by."""
    return f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e4 else number(value, 12 if value % 1 == 0 else 6)


def span(low: float, high: float) -> str:
    return cell(low) if cell(low) == cell(high) else f"{cell(low)} to {cell(high)}"


def share(value: float) -> str:
    """A percentage that is never rounded to all or nothing."""
    digits = -math.floor(math.log10(1 - value)) if 0.99 < value < 1 else 2
    return f"{number(100 * value, digits)}%"


def r_squared(value: float) -> str:
    """With as many digits as it takes to tell it from 1."""
    if not -1000 < round(value, 12) < 1:
        return number(value)
    return f"{value:.{min(12, max(2, -math.floor(math.log10(1 - value))))}f}"


def p_value(p: float) -> str:
    return "p < 1e-15" if p < 1e-15 else f"p = {p:.1g}"


def listing(items: Iterable[str], most: int = MOST_LISTED, last: str = "and") -> str:
    names = list(items)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(text: str) -> str:
    return f'"{text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 1] + "…"}"'


def formula(coefficients: Sequence[float], names: Sequence[str], constant: float = 0, digits: int = 3) -> str:
    """As in `2·a - b + 32`, with a positive part first where there is one."""
    sizes = [number(abs(value), digits) for value in coefficients]
    parts = [
        (value, name if size == "1" else f"{size}·{name}")
        for value, size, name in zip(coefficients, sizes, names, strict=True)
    ]
    parts += [(constant, number(abs(constant), max(digits, 4)))] if constant or not parts else []
    parts.insert(0, parts.pop(next((at for at, (value, _) in enumerate(parts) if value > 0), 0)))
    text = " ".join(f"{'-' if value < 0 else '+'} {part}" for value, part in parts)
    return text[2:] if text[0] == "+" else "-" + text[2:]
