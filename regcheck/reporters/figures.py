"""The numbers of `regcheck stats`, laid out for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from regcheck.core.plaintext import counted, listed, plain
from regcheck.reporters.text import BOLD, paint

Figures = Mapping[str, Any]  # the keys of `stats --format json`

LABELS = {
    "r2": "R²",
    "adjusted_r2": "Adjusted R²",
    "sigma": "Residual standard error",
    "press": "PRESS",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "dispersion": "Dispersion",
    "condition_number": "Condition number",
    "effective_rank": "Effective rank",
    "breusch_pagan_p": "Breusch-Pagan p",
    "reset_p": "RESET p",
    "durbin_watson": "Durbin-Watson",
}
# Belsley's rule: a condition index from 30 that carries half the variance of some terms ties those terms together
HIGH_INDEX, HIGH_PROPORTION = 30, 0.5


def render(path: str, target: str | None, figures: Figures, *, colour: bool = False) -> str:
    rows = f"{counted(figures['rows'], 'row')} ({figures['rows_used']:,} used)"
    shape = f"{rows}, rank {figures['rank']:,} of {counted(figures['design_columns'], 'design column')}"
    about = plain(f", target {target}") if target else "" if figures.get("coefficients") else ", no target"
    blocks = [f"{paint(path + ':', BOLD, colour)} {shape}{about}"]
    if overall := list(_overall(figures)):
        blocks.append("\n".join(_aligned(overall)))
    for table in (_terms(figures), _vif(figures), _dependencies(figures)):
        if len(table) > 1:
            heading, *lines = _aligned(table)
            blocks.append("\n".join([paint(heading, BOLD, colour), *lines]))
    if redundant := figures.get("redundant_columns"):
        blocks.append(plain(f"Drop for full rank: {', '.join(redundant)}"))
    return "\n\n".join(blocks) + "\n"


def _overall(figures: Figures) -> Iterator[list[str]]:
    ridge, huber = figures.get("ridge") or {}, figures.get("huber") or {}
    values = {label: figures.get(key) for key, label in LABELS.items()}
    values |= {"Ridge λ": ridge.get("lambda"), "Ridge trace": ridge.get("trace"), "Huber scale": huber.get("scale")}
    return ([label, _number(value)] for label, value in values.items() if value is not None)


def _terms(figures: Figures) -> list[list[str]]:
    columns = {"Coefficient": figures.get("coefficients"), "Standard error": figures.get("standard_errors")}
    columns |= {kind.title(): figures.get(f"{kind}_standard_errors") for kind in ("robust", "clustered")}
    columns |= {fit.title(): (figures.get(fit) or {}).get("coefficients") for fit in ("ridge", "huber")}
    shown = {heading: values for heading, values in columns.items() if values}
    terms = dict.fromkeys(term for values in shown.values() for term in values)
    return [["Term", *shown], *([term, *(_number(values.get(term)) for values in shown.values())] for term in terms)]


def _vif(figures: Figures) -> list[list[str]]:
    return [["Column", "VIF or GVIF"], *([name, _number(vif, 4)] for name, vif in (figures.get("vif") or {}).items())]


def _dependencies(figures: Figures) -> list[list[str]]:
    table = [["Terms that are nearly dependent", "Condition index"]]
    proportions = figures.get("variance_proportions") or {}
    for position, index in enumerate(figures.get("condition_indices") or ()):
        if index is not None and index >= HIGH_INDEX:
            terms = [term for term, shares in proportions.items() if (shares[position] or 0) >= HIGH_PROPORTION]
            if len(terms) > 1:
                table.append([listed(terms, len(terms), shown=5), _number(index, 4)])
    return table


def _aligned(table: Sequence[Sequence[str]]) -> list[str]:
    cells = [[plain(cell) for cell in row] for row in table]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, numbers, others)]) for name, *numbers in cells]


def _number(value: float | None, digits: int = 6) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:,.{digits}g}"
