"""From scores of any scale to expected returns."""

import numpy as np

from flytrader.brains.inputs.ranks import normal_scores
from flytrader.core.arrays import Floats


def forecast_from_ranks(scores: Floats, volatility: Floats, ic: float) -> Floats:
    """Grinold's (1994) rule: IC × volatility × the normal score of the rank.

    Of two stocks, the better scores one standard deviation and the other minus one.
    """
    standard = np.sign(scores - scores[::-1]) if len(scores) == 2 else normal_scores(scores)
    forecast: Floats = ic * volatility * standard
    return forecast


def implied_returns(loadings: Floats, specific: Floats, weights: Floats) -> Floats:
    """The forecast under which `weights` are best at this risk (Black and Litterman 1992)."""
    exposures = np.einsum("ij,i->j", loadings, weights)
    returns: Floats = np.einsum("ij,j->i", loadings, exposures) + specific * weights
    return returns
