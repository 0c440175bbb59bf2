"""Which compartments speak, by which style has been paying."""

import numpy as np

from flytrader.brains.gated.kernels import mean_product, open_gates
from flytrader.brains.gated.settings import GatedSettings
from flytrader.brains.inputs.names import FEATURES
from flytrader.core.arrays import Floats

COMPARTMENTS = ("quiet", "trend", "reversion", "calm")
_TREND, _REVERSION, _VOLATILITY, _MOMENTUM = (
    FEATURES.index(name)
    for name in ("trend_payoff", "reversion_payoff", "volatility", "momentum_12_1")
)


class Gates:
    """A softmax over fading means of three pay-offs. `quiet` opens when none has paid."""

    def __init__(self, settings: GatedSettings) -> None:
        self._settings = settings
        self._thresholds = np.array(
            [settings.trend_threshold, settings.reversion_threshold, settings.calm_threshold]
        )
        self.sums = np.zeros(len(COMPARTMENTS))  # of the weights, then of each weighted pay-off
        self.openings = np.full(len(COMPARTMENTS), 1 / len(COMPARTMENTS))

    def see(self, inputs: Floats, days_passed: int) -> None:
        settings = self._settings
        calm = -settings.calm_scale * mean_product(inputs, _VOLATILITY, _MOMENTUM)
        self.sums *= np.exp(-days_passed / settings.memory_days)
        self.sums += (1.0, inputs[0, _TREND], inputs[0, _REVERSION], calm)
        payoffs = self.sums[1:] / self.sums[0]
        open_gates(payoffs, self._thresholds, settings.sharpness, self.openings)

    def forget(self) -> None:
        self.sums[:] = 0
