"""The conversions that people recognise."""

import math

from regcheck import record

LENGTHS = [(2.54, "inches", "centimetres"), (3.28084, "metres", "feet"), (1.609344, "miles", "kilometres")]
LENGTHS += [(25.4, "inches", "millimetres"), (30.48, "feet", "centimetres"), (39.3701, "metres", "inches")]
OTHERS = [(2.20462, "kilograms", "pounds"), (28.3495, "ounces", "grams"), (453.592, "pounds", "grams")]
OTHERS += [(3.78541, "gallons", "litres"), (10.7639, "square metres", "square feet")]
TIMES = [(12, "years", "months"), (24, "days", "hours")]
TIMES += [(60, "hours", "minutes"), (365, "years", "days"), (3600, "hours", "seconds"), (86_400, "days", "seconds")]
POWERS = [(10.0**power, "", "") for power in range(1, 13)]
TEMPERATURES = [(1, 273.15, "degrees Celsius", "kelvin"), (1.8, 32, "degrees Celsius", "degrees Fahrenheit")]
TEMPERATURES += [(1.8, -459.67, "kelvin", "degrees Fahrenheit")]


@record
class Conversion:
    """x has become `scale` · x + `shift`."""

    scale: float
    shift: float = 0.0
    old: str = ""  # the units, where it is a known conversion between two
    new: str = ""
    is_known: bool = False

    @property
    def undone(self) -> "Conversion":
        return Conversion(1 / self.scale, -self.shift / self.scale + 0.0, self.new, self.old, self.is_known)

    @property
    def size(self) -> float:
        """How many times as large the larger unit is."""
        return max(abs(self.scale), 1 / abs(self.scale))

    def __str__(self) -> str:
        return f"{self.old} to {self.new}" if self.old else ""


NEGATION = Conversion(-1.0, is_known=True)


def known_factor(scale: float, tolerance: float) -> Conversion | None:
    """The nearest one within this share. A power of ten is the likeliest, so it wins a near tie."""
    factors = _both_ways(
        [Conversion(factor, 0.0, old, new, True) for factor, old, new in POWERS + LENGTHS + OTHERS + TIMES]
    )
    best = min(factors, key=lambda known: abs(math.log(scale / known.scale)) * (2 if known.old else 1))
    return best if abs(math.log(scale / best.scale)) <= tolerance else None


def temperatures() -> list[Conversion]:
    return _both_ways([Conversion(*known, True) for known in TEMPERATURES])


def _both_ways(conversions: list[Conversion]) -> list[Conversion]:
    return [*conversions, *(conversion.undone for conversion in conversions)]
