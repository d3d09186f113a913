"""What a fitted model says of itself."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Model:
    """Its predictions are a column of the table. A figure that it does not state is None."""

    name: str
    features: tuple[str, ...] = ()  # the table's columns that it reads
    coded: tuple[str, ...] = ()  # those that it takes as categories
    intercept: bool = True
    penalty: float | None = None  # the λ of a ridge
    least_squares: bool = False  # on the span of those columns, with no penalty but the declared ridge
    rows: int | None = None  # that it was fitted on, if they are this table's with these weights
    centres: bool = True  # its solver takes out the means first
    standardised: bool = False  # its solver sees scaled columns
    rank: int | None = None  # with the intercept
    residual_df: int | None = None
    r2: float | None = None
    adjusted_r2: float | None = None
