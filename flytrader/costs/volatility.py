"""The daily volatility behind the estimates of the spread and of the impact."""

import numpy as np

from flytrader.core.arrays import Floats, frozen
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rolling import carry_forward

ASSUMED_VOLATILITY = 0.02  # until a stock has shown its own


def volatilities(panel: Panel) -> Floats:
    """Days by stocks, from however little history there is; never NaN."""

    def build() -> Floats:
        measured = panel.volatility(np.arange(len(panel.dates)), least=2)
        return frozen(carry_forward(measured, ASSUMED_VOLATILITY))

    return panel.memo.keep("cost_volatility", build)
