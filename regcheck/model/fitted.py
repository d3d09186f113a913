"""What a fitted model says of itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Model:
    """Its predictions are a column of the table. A figure that it does not state is None."""

    name: str
    features: tuple[str, ...] = ()  # of its design: the table's columns, and those that it computes
    read: tuple[str, ...] = ()  # the table's columns behind them
    coded: tuple[str, ...] = ()  # those that it takes as categories
    intercept: bool = True
    penalty: float | None = None  # the λ of a ridge
    least_squares: bool = False  # on the span of those columns, with no penalty but the ridge; or its family's fit
    rows: int | None = None  # that it was fitted on, if they are this table's with these weights
    centres: bool = True  # its solver takes out the means first
    standardised: bool = False  # its solver sees scaled columns
    stretches: Mapping[str, float] = field(default_factory=dict)  # by how much its steps multiply a number column
    unlike: str | None = None  # why no fit of regcheck's is this model's, so that the fit's residuals say nothing of it
    penalised: bool = False  # in any way, so that collinear or separating columns leave it one finite solution
    fills: bool = False  # it takes missing cells, and so loses no rows to them
    errors: Literal["robust", "serial", "clustered"] | None = None  # its standard errors; each kind is also robust
    dispersed: bool = False  # under a family, its standard errors allow for more variance than the family has
    converged: bool = True
    rank: int | None = None  # with the intercept
    residual_df: int | None = None
    r2: float | None = None
    adjusted_r2: float | None = None
