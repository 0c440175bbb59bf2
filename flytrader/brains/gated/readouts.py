"""A linear readout per compartment, fitted together by Bayesian least squares."""

import numpy as np

from flytrader.brains.gated.kernels import add_evidence, add_forecasts, solve
from flytrader.brains.gated.settings import GatedSettings
from flytrader.core.arrays import Floats


class Readouts:
    """Keeps this market's evidence apart from that of earlier ones, which it trusts less."""

    def __init__(
        self, compartments: int, inputs: int, settings: GatedSettings, random: np.random.Generator
    ) -> None:
        size, self._trust = compartments * inputs, settings.trust
        self.weights = random.normal(0, settings.own_prior, size)  # until the first outcome
        self.present, self.earlier = np.zeros((2, size, size + 1))
        # The inverse of the prior covariance, own² · I + shared² · 11ᵀ.
        own, shared = settings.own_prior**2, settings.shared_prior**2
        precision = (np.eye(compartments) - shared / (own + compartments * shared)) / own
        self.earlier[:, :size] = np.kron(precision, np.eye(inputs))

    def add_forecasts(self, inputs: Floats, gates: Floats, ungated: Floats, scores: Floats) -> None:
        add_forecasts(inputs, gates, self.weights, ungated, scores)

    def learn(self, inputs: Floats, targets: Floats, gates: Floats) -> Floats:
        """Returns the period's XᵀX, with Xᵀy as a last column."""
        moments = np.zeros((inputs.shape[1], inputs.shape[1] + 1))
        add_evidence(inputs, targets, gates, moments, self.present)
        self._fit()
        return moments

    def leave_market(self) -> None:
        if self.present.any():
            self.earlier += self.present
            self.present[:] = 0
            self._fit()

    def _fit(self) -> None:
        equations = self._trust * self.earlier
        equations += self.present
        solve(equations, self.weights)
