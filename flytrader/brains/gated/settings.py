"""Settings of the gated brain."""

from flytrader.core.settings.section import Section, setting

# What a run or a checkpoint that was stored without these settings ran with.
EARLIER_SETTINGS = {"gated.horizon_days": 0.0}


class GatedSettings(Section):
    sharpness: float = setting(
        10.0, "how abruptly the gates switch; 0 mixes all alike", ge=0, le=100
    )
    trend_threshold: float = setting(
        0.3, "the trend pay-off at which its gate opens", ge=-10, le=10
    )
    reversion_threshold: float = setting(
        0.35, "the reversion pay-off at which its gate opens", ge=-10, le=10
    )
    calm_threshold: float = setting(0.21, "the calm pay-off at which its gate opens", ge=-10, le=10)
    calm_scale: float = setting(
        3.0, "the calm pay-off if volatility and 12-month return correlate at -1", ge=0, le=10
    )
    memory_days: float = setting(
        364.0,
        "calendar days in which a past pay-off's weight in the gates falls by e",
        ge=0.01,
        le=36_500,
    )
    shared_prior: float = setting(
        0.005, "prior sd of the part of a weight that all compartments share", ge=0, le=0.1
    )
    own_prior: float = setting(
        0.005, "prior sd of a compartment's own part of a weight", ge=1e-4, le=0.1
    )
    trust: float = setting(
        0.1,
        "weight of the prior and of other markets' evidence, against this market's",
        ge=0.001,
        le=1,
    )
    cost_weight: float = setting(
        1.0, "the share of a trade's cost that the forecast must cover", ge=0, le=100
    )
    horizon_days: float = setting(
        364.0,
        "calendar days in which a later period's weight falls by e; 0 uses the readouts alone",
        ge=0,
        le=36_500,
    )
