"""Values as places on an axis. Matplotlib's own scales overflow near 1e300, and write their ticks as mathematics."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from regcheck.algebra import Floats
from regcheck.pictures.charts import Axis

MARGIN = 0.06
FAR = 12  # times the usual size, past which an axis is compressed
SECONDS_A_DAY = 86_400


class Linear:
    def __init__(self, axis: Axis, values: Floats) -> None:
        self._counts = axis.counts
        self._unit = 1.0 if axis.counts else _power_below(abs(values).max(initial=0))
        self._frame(values)

    def place(self, values: ArrayLike) -> Floats:
        return np.asarray(np.divide(values, self._unit))

    def ticks(self) -> dict[float, str]:
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=self._counts, min_n_ticks=1)
        places = [place for place in locator.tick_values(*self.limits) if self.limits[0] <= place <= self.limits[1]]
        return dict(zip(places, _labels([round(place, 14) * self._unit for place in places]), strict=True))

    def _frame(self, values: Floats) -> None:
        places = self.place(values)
        places = places[np.isfinite(places)]
        low, high = (places.min(), places.max()) if len(places) else (0, 1)
        margin = MARGIN * (high - low) if high - low > 1e-12 * abs(high) else 0.5
        self.limits = float(low - margin), float(high + margin)

    def _at(self, values: list[float]) -> dict[float, str]:
        inside = [value for value in values if self.limits[0] <= self.place(value) <= self.limits[1]]
        return dict(zip(self.place(inside).tolist(), _labels(inside), strict=True))


class Logarithmic(Linear):
    def __init__(self, values: Floats) -> None:
        self._frame(values)

    def place(self, values: ArrayLike) -> Floats:
        return np.asarray(np.log10(values))

    def ticks(self) -> dict[float, str]:
        low, high = self.limits
        step = math.ceil((high - low) / 6.5)
        powers = [power for power in range(math.floor(low), min(308, math.ceil(high)) + 1) if power % step == 0]
        ticks: dict[float, str] = {}
        for multiples in [1], [1, 2, 5], range(1, 10), np.arange(1, 10, 0.2), np.arange(1, 10, 0.02):
            if len(ticks) < 3:
                ticks = self._at([multiple * 10.0**power for power in powers for multiple in multiples])
        return dict(list(ticks.items())[:: 1 + len(ticks) // 9])


class Compressed(Linear):
    """Linear for the usual values and logarithmic past them, so that one wild value does not flatten the rest."""

    def __init__(self, usual: float, values: Floats) -> None:
        unit = _power_below(usual)
        self.bend = next(unit * multiple for multiple in (1, 2, 3, 4, 6, 8, 10) if unit * multiple >= usual)
        self._decades = math.log10(abs(values).max()) - math.log10(self.bend)
        self._frame(values)

    def place(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, float)
        past = np.sign(values) * (1 + (np.log10(abs(values)) - math.log10(self.bend)) / self._decades)
        return np.asarray(np.where(abs(values) <= self.bend, values / self.bend, past))

    def ticks(self) -> dict[float, str]:
        start = math.log10(self.bend)
        powers = range(
            math.floor(start + self._decades), math.floor(start + self._decades / 4), -math.ceil(self._decades / 2.5)
        )
        sizes = [self.bend, *(10.0**power for power in powers)]
        return self._at([0, *sizes, *(-size for size in sizes)])


class Calendar(Linear):
    """Days since 1970. Its ticks are the starts of years, months, days, hours, minutes or seconds."""

    def __init__(self, values: Floats) -> None:
        self._unit = 1.0
        self._frame(values)

    def ticks(self) -> dict[float, str]:
        ends = (np.array(self.limits) * SECONDS_A_DAY).astype("datetime64[s]")
        for unit in "YMDhms":
            first, last = ends.astype(f"datetime64[{unit}]")
            if (count := int((last - first).astype(int))) >= 3:
                break
        starts = np.arange(first + 1, last + 1, max(1, math.ceil(count / 7)))
        places = starts.astype("datetime64[s]").astype(float) / SECONDS_A_DAY
        labels = np.datetime_as_string(starts, "m" if unit == "h" else None)
        return {place: label.replace("T", " ") for place, label in zip(places.tolist(), labels.tolist(), strict=True)}


def scale_for(axis: Axis, values: Floats) -> Linear:
    values = values[np.isfinite(values)]
    if axis.dates:
        return Calendar(values)
    if axis.log:
        return Logarithmic(values)
    if axis.usual and abs(values).max(initial=0) > FAR * axis.usual:
        return Compressed(axis.usual, values)
    return Linear(axis, values)


def _power_below(size: float) -> float:
    return 10.0 ** max(-307, math.floor(math.log10(size))) if size else 1.0


def _labels(values: list[float]) -> list[str]:
    """In one notation, so that they can be compared at a glance."""
    is_plain = all(1e-4 <= abs(value) < 1e7 for value in values if value)
    grouping = "," if max(map(abs, values), default=0) >= 1e4 else ""
    labels = [
        f"{value + 0.0:{grouping}.13g}" if is_plain or not value or 1 <= abs(value) < 1e3 else _scientific(value)
        for value in values
    ]
    return [label.replace("-", "−") for label in labels]


def _scientific(value: float) -> str:
    digits, power = f"{value:.12e}".split("e")
    return f"{digits.rstrip('0').rstrip('.')}e{int(power)}"
