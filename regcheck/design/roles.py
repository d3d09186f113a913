"""Which column plays which part, from the options and the header alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property

from regcheck.algebra.family import FAMILIES, Family
from regcheck.core.classes import record
from regcheck.core.errors import RegcheckError, suggest
from regcheck.core.options import Options
from regcheck.design.binding import Binding
from regcheck.design.expression import Expression
from regcheck.design.formula import Formula, parse_formula
from regcheck.design.terms import Factor
from regcheck.readers.names import folded, matching
from regcheck.readers.table import Column, Kind

NUMERIC = (Kind.NUMBER, Kind.DATE)


@record
class Unused:
    """A column that is no feature, although the options did not exclude it."""

    name: str
    reason: str
    remedy: str = ""


@record
class Roles:
    features: list[Column]  # the table's columns; with a formula, those behind its terms
    categorical: set[str]  # features that are coded by level
    named: set[str]  # features that the user asked for
    target: Column | None  # with a formula it may be computed, and no column of the table
    predictions: Column | None
    weights: Column | None
    unused: list[Unused]
    time: Column | None = None  # orders the rows
    group: Column | None = None
    key: tuple[Column, ...] = ()
    family: Family | None = None  # None for least squares
    intercept: bool = True
    products: list[tuple[Factor, ...]] | None = None  # the terms of a formula
    effects: Sequence[Factor] = ()  # its fixed effects
    computed: Mapping[str, Expression] = field(default_factory=dict)  # the numbers that it computes, by label
    offset: str | None = None  # the one of those that a family adds to its linear predictor
    read: Sequence[Column] = ()  # all that it names

    @cached_property
    def terms(self) -> list[tuple[Factor, ...]]:
        if self.products is not None:
            return self.products
        return [(Factor.of_column(column.name, column.name in self.categorical),) for column in self.features]

    @cached_property
    def inputs(self) -> list[str]:
        """The table's columns that the weights and a formula's numbers come from."""
        factors = [factor.expression for term in self.products or () for factor in term if not factor.is_category]
        names = [name for expression in (*factors, *self.computed.values()) for name in expression.sources]
        return list(dict.fromkeys([*names, *([self.weights.name] if self.weights else [])]))

    @property
    def has_text_target(self) -> bool:
        return self.target is not None and self.target.kind is Kind.TEXT

    @property
    def outcomes(self) -> list[Column]:
        return [column for column in (self.target, self.predictions) if column]

    @cached_property
    def columns(self) -> list[Column]:
        """All that a pass reads."""
        stored = [column for column in self.outcomes if column.name not in self.computed]
        columns = *self.features, *stored, *self.read, *filter(None, (self.weights, self.time, self.group))
        return list({column.name: column for column in columns}.values())


def assign_roles(columns: Sequence[Column], options: Options) -> Roles:
    formula = None if options.formula is None else parse_formula(options.formula)
    if formula and options.target == formula.target:
        options = replace(options, target=None)
    for option in "target", "features", "categorical", "no_intercept":
        if formula and getattr(options, option):
            raise RegcheckError(f"--formula takes the place of --{option.replace('_', '-')}; give only one of them")
    names = [column.name for column in columns]
    by_name = dict(zip(names, columns, strict=True))
    special = {
        option: by_name[find_column(name, names, option)]
        for option in ("target", "predictions", "weights")
        if (name := getattr(options, option)) is not None
    }
    for option, column in special.items():
        if option != "target" or column.kind is not Kind.TEXT:  # two texts will do, which a pass must show
            _numeric(column, option)
    taken = [column.name for column in special.values()]
    if len(set(taken)) < len(taken):
        raise RegcheckError("--target, --predictions and --weights must name different columns")
    for option in "predictions", "reported_r2", "ridge", "huber", "family":
        if not ("target" in special or (formula and formula.target)) and getattr(options, option) != getattr(
            Options(), option
        ):
            raise RegcheckError(f"--{option.replace('_', '-')} needs --target")
    if options.huber and options.family != "gaussian":
        raise RegcheckError(f"--huber is for least squares, and does not go with --family {options.family}")

    chosen, categorical = (_find_all(getattr(options, key), names, key) for key in ("features", "categorical"))
    excluded = _find_all(options.exclude, names, "exclude")
    named = chosen | categorical
    time, group = _time(by_name, options.time, excluded), _label(by_name, options.group, "group")
    key = tuple(filter(None, (_label(by_name, name, "key") for name in options.key)))
    # A date that orders the rows has its use, but a number that does stays a feature.
    taken += [c.name for c in (group, time) if c and c.name not in named and (c is group or c.kind is Kind.DATE)]
    features, unused = [], []
    for column in columns:
        if column.name in taken or column.name in excluded or (options.features and column.name not in named):
            continue
        if reason := _why_unused(column, column.name in named):
            unused.append(reason)
        else:
            features.append(column)
    coded = {c.name for c in features if c.kind is Kind.TEXT or (c.name in categorical and c.kind in NUMERIC)}
    target, predictions, weights = map(special.get, ("target", "predictions", "weights"))
    family = FAMILIES.get(options.family)
    intercept = not options.no_intercept
    roles = Roles(features, coded, named, target, predictions, weights, unused, time, group, key, family, intercept)
    return _with_formula(roles, formula, by_name) if formula else roles


def _with_formula(roles: Roles, formula: Formula, columns: Mapping[str, Column]) -> Roles:
    def find(name: str, kinds: tuple[Kind, ...]) -> Column:
        column = columns[name if name in columns else find_column(name, list(columns), "formula")]
        if column.kind not in kinds:
            wanted = "text" if kinds == (Kind.TEXT,) else "numbers"
            raise RegcheckError(f"--formula needs {wanted} in {column.name}, which holds {held(column)}")
        return column

    binding, target, predictions = Binding(formula, find), None, roles.predictions
    if formula.target:
        target = binding.outcome(formula.target, formula.factors[formula.target], not roles.family)
        if target in (*binding.features, predictions, roles.weights):
            raise RegcheckError(f"{target.name} is the target of the formula, and cannot play another part too")
    if predictions:
        if predictions in binding.features:
            raise RegcheckError(f"{predictions.name} holds the predictions, and cannot be in the formula too")
        predictions = binding.outcome(predictions.name, Expression("column", (predictions.name,)), not roles.family)
    offset = binding.offset() if roles.family else None
    factors = [*(factor for term in binding.terms for factor in term), *binding.effects]
    return replace(
        roles,
        features=binding.features,
        categorical={factor.name for factor in factors if factor.is_category},
        named=set(binding.read),
        target=target,
        predictions=predictions,
        unused=[],
        intercept=formula.intercept,
        products=binding.terms,
        effects=binding.effects,
        computed=binding.computed,
        offset=offset,
        read=list(binding.read.values()),
    )


def _time(columns: Mapping[str, Column], name: str | None, excluded: set[str]) -> Column | None:
    if name is None:
        dates = [column for column in columns.values() if column.kind is Kind.DATE and column.name not in excluded]
        return dates[0] if len(dates) == 1 and not dates[0].doubt else None
    return columns[_numeric(columns[find_column(name, list(columns), "time")], "time")]


def _label(columns: Mapping[str, Column], name: str | None, option: str) -> Column | None:
    if name is None:
        return None
    column = columns[find_column(name, list(columns), option)]
    if column.kind not in (*NUMERIC, Kind.TEXT):
        raise RegcheckError(
            f"--{option} needs a column of text, numbers or dates, but {column.name} holds {held(column)}"
        )
    return column


def find_column(name: str, names: Sequence[str], option: str) -> str:
    """The column of this name, or else the only one that differs from it in case and padding."""
    alike = [name] if name in names else [other for other in names if folded(other) == folded(name)]
    if len(alike) > 1:
        raise RegcheckError(f"--{option} {name} could mean {' or '.join(alike)}; match its letter case")
    if not alike:
        raise RegcheckError(f"--{option} names {name}, which is no column.{suggest(name, names)}")
    return alike[0]


def _find_all(patterns: Iterable[str], names: Sequence[str], option: str) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        if not set(pattern) & set("*?["):
            found.add(find_column(pattern, names, option))
        elif matches := matching(pattern, names):
            found.update(matches)
        elif option != "exclude" or not set(pattern) & set("*?"):  # one glob may serve several datasets
            raise RegcheckError(f"--{option} {pattern} matches no column.{suggest(pattern, names)}")
    return found


def _numeric(column: Column, option: str) -> str:
    if column.kind not in NUMERIC:
        wanted = "dates or numbers" if option == "time" else "numbers"
        raise RegcheckError(f"--{option} needs a column of {wanted}, but {column.name} holds {held(column)}")
    return column.name


def held(column: Column) -> str:
    if column.kind is Kind.TEXT and column.example:
        return f'text: cells such as "{column.example[:40]}" keep it from being read as numbers'
    if column.kind in NUMERIC:
        return f"{column.kind}s"
    return {Kind.TEXT: "text", Kind.VECTOR: "lists", Kind.INDEX: "the row index"}.get(column.kind, column.stored_as)


def _why_unused(column: Column, named: bool) -> Unused | None:
    match column.kind:
        case Kind.INDEX:
            return Unused(column.name, "is the row index")
        case Kind.OTHER:
            return Unused(column.name, f"holds {column.stored_as}")
        case Kind.DATE if column.doubt and not named:
            remedy = "Write them like 2024-02-01, so that they can order the rows."
            return Unused(column.name, "holds dates in which the day or the month may come first", remedy)
        case Kind.DATE if not named:
            return Unused(column.name, "holds dates", "Name it in --features to count it in days.")
        case Kind.VECTOR if not named:
            return Unused(column.name, "holds lists of numbers", "Name it in --features to use each as a feature.")
    return None
