"""Everything that can be said about one table: on the command line, in the config, or as Python keywords."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from regcheck.core.finding import Severity


@dataclass(frozen=True, kw_only=True)
class Options:
    # The model
    target: str | None = None
    features: tuple[str, ...] = ()  # names and globs, like exclude and categorical
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weights: str | None = None
    no_intercept: bool = False
    predictions: str | None = None
    holdout: bool = False
    reported_r2: str | None = None  # text, because its digits say how exact it is
    ridge: float | Literal["auto"] | None = None
    huber: bool = False
    formula: str | None = None
    family: Literal["gaussian", "binomial", "poisson"] = "gaussian"
    learner: Literal["linear", "trees"] = "linear"

    # The rows
    time: str | None = None
    group: str | None = None
    key: tuple[str, ...] = ()
    against: Any = None  # the training table: a path, or anything else that `regcheck.lint` takes

    # Reading
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    # Running
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rules: Mapping[str, Any] = field(default_factory=dict)  # by rule: its options, or False for off
    fail_on: Severity = Severity.WARNING
    scheduler: str | None = None
