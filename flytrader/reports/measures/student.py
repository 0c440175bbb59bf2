"""Student's t distribution. Importing SciPy's would add a sixth to a backtest command's time."""

import math

_MOST_STEPS = 1000
_PRECISION = 1e-15


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function over x^a (1 − x)^b, by its continued fraction.

    Lentz's method works it out from the top. It converges quickly for x < (a + 1)/(a + b + 2).
    """
    value, upper, lower = 1 / a, math.inf, 1.0
    for step in range(1, _MOST_STEPS):
        m, odd = divmod(step, 2)
        term = x * (-(a + m) * (a + b + m) if odd else m * (b - m)) / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        value *= upper * lower
        if abs(upper * lower - 1) < _PRECISION:
            break
    return value


def student_tail(t: float, freedom: float) -> float:
    """The chance of a value above t: for t > 0, half of I(ν/(ν + t²); ν/2, 1/2)."""
    if math.isnan(t) or not freedom > 0:
        return math.nan
    if t < 0:
        return 1 - student_tail(-t, freedom)
    if (ratio := t * t / freedom) in (0, math.inf):
        return 0.0 if ratio else 0.5
    a, b, x = freedom / 2, 0.5, 1 / (1 + ratio)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(b * math.log(ratio) - (a + b) * math.log1p(ratio) - log_beta)
    if x < (a + 1) / (a + b + 2):
        return front * _beta_fraction(a, b, x) / 2
    return (1 - front * _beta_fraction(b, a, ratio * x)) / 2


def student_bar(level: float, freedom: float) -> float:
    """The t whose tail is `level`, which is under a half. It bisects the angle of slope t."""
    low, high = 0.0, math.pi / 2
    while low < (middle := (low + high) / 2) < high:
        passes = student_tail(math.tan(middle), freedom) < level
        low, high = (low, middle) if passes else (middle, high)
    return math.tan(low)
