"""Tail probabilities. Importing SciPy for them would double the time of a small run."""

import math


def chi_squared_tail(statistic: float, df: int) -> float:
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = (df % 2 / 2 + step for step in range(df // 2))
    series = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, series + df % 2 * math.erfc(math.sqrt(half)))


def f_tail(statistic: float, df: int, residual_df: int) -> float:
    if statistic <= 0:
        return 1.0
    return _incomplete_beta(residual_df / 2, df / 2, residual_df / (residual_df + df * statistic))


def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """Of this many successes or more."""
    return _incomplete_beta(successes, trials - successes + 1, chance) if successes else 1.0


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """By Lentz's method, on the side where the continued fraction converges."""
    if not 0 < x < 1:
        return x
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    front = math.exp(math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) + a * math.log(x) + b * math.log1p(-x)) / a
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction = d
    for m in range(1, 100_000):
        for term in m * (b - m) / (a + 2 * m - 1), -(a + m) * (a + b + m) / (a + 2 * m + 1):
            d = 1 / (1 + term * x / (a + 2 * m) * d)
            c = 1 + term * x / (a + 2 * m) / c
            fraction *= c * d
        if abs(c * d - 1) < 1e-14:
            break
    return front * fraction
