"""The trend and Bollinger inputs, and how well each has lately predicted the next week."""

import numpy as np

from flytrader.brains.inputs.normal_table import CLIP
from flytrader.brains.inputs.ranks import correlations, ranks_of
from flytrader.brains.inputs.signal_kernels import keep_where_finite
from flytrader.brains.inputs.signals import Sink
from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.pool import in_chunks
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.rolling import window_mean, window_sd, window_sum

_HORIZON = 5
_WINDOW, _LEAST_DAYS, _LEAST_STOCKS = 60, 20, 11
_LONG = 200


def _signals(close: Floats, start: int, stop: int) -> tuple[Floats, Floats]:
    days = np.arange(start, stop)
    trend = window_mean(close, 50, 40, days)
    trend /= window_mean(close, _LONG, 150, days)
    bollinger = window_mean(close, 20, 15, days)
    np.subtract(close[start:stop], bollinger, out=bollinger)
    bollinger /= window_sd(close, 20, 15, days)
    return np.log(trend, out=trend), bollinger


def _daily_payoffs(signals: tuple[Floats, Floats], returns: Floats, start: int) -> Floats:
    """Each signal's rank correlation with the week that follows it, from row `start` on."""
    later = returns[start:][: len(signals[0])]
    gain = window_sum(returns, _HORIZON, 1, np.arange(start, start + len(later)))
    paired, paired_gain = np.empty(later.shape), np.empty(later.shape)
    payoffs = np.empty((len(later), len(signals)))
    gain_ranks = None
    for side, signal in enumerate(signals):
        keep_where_finite(signal, later, paired)
        ranks = ranks_of(paired)
        if gain_ranks is None or ((ranks.codes == 0) != (gain_ranks.codes == 0)).any():
            keep_where_finite(gain, frozen(paired.view()), paired_gain)
            gain_ranks = ranks_of(paired_gain)
        enough = ranks.counts >= _LEAST_STOCKS
        payoffs[:, side] = np.where(enough, correlations(ranks, gain_ranks), np.nan)
    return payoffs


def put_signals_and_payoffs(panel: Panel, rows: Ints, put: Sink) -> Floats:
    """Put the two signals; return the pay-offs of trend and of reversion, as (weeks, 2) inputs."""
    close, returns = panel.seen_close, panel.returns
    earliest = int(rows[0]) - _WINDOW + 1 - _HORIZON
    daily = np.full((len(close), 2), np.nan)

    @np.errstate(all="ignore")
    def block(start: int, stop: int) -> None:
        start = max(start, earliest)
        if start >= stop:
            return
        trend, bollinger = _signals(close, start, stop)
        first, last = np.searchsorted(rows, (start, stop)).tolist()
        put("trend_50_200", first, trend[rows[first:last] - start])
        put("bollinger", first, bollinger[rows[first:last] - start])
        payoffs = _daily_payoffs((trend, bollinger), returns, start + _HORIZON)
        daily[start + _HORIZON : stop + _HORIZON] = payoffs

    in_chunks(block, int(rows[-1]) + 1, _LONG * max(2**16 // (_LONG * close.shape[1]), 1))
    recent = window_mean(daily, _WINDOW, _LEAST_DAYS, rows) * (10, -10)  # reversion is -Bollinger
    return np.where(np.isnan(recent), 0.0, recent.clip(-CLIP, CLIP))
