"""The names of the built-in inputs, in the order in which brains receive them."""

FEATURES = (
    "momentum_12_1",
    "return_1m",
    "return_1w",
    "distance_to_high",
    "volatility",
    "max_daily_return",
    "illiquidity",
    "volume_trend",
    "relative_return_3m",
    "flat_share",
    "trend_50_200",
    "time_series_momentum",
    "bollinger",
    "regression_forecast",
    "smoothed_volatility",
    "beta",
    "news_volume",
    "news_tone",
    "news_bullish",
    "news_bearish",
    "trend_payoff",
    "reversion_payoff",
)

MARKET_FEATURES = (
    "news_volume",
    "news_tone",
    "news_bullish",
    "news_bearish",
    "trend_50_200",
    "momentum_12m",
    "momentum_1m",
    "volatility",
    "benchmark_return_1m",
    "benchmark_trend_50_200",
)
