"""Settings of the gated brain."""

from pydantic import Field

from flytrader.core.settings.section import Section


class GatedSettings(Section):
    sharpness: float = Field(
        default=10.0, ge=0, le=100, description="how abruptly the gates switch; 0 mixes all alike"
    )
    trend_threshold: float = Field(
        default=0.3, ge=-10, le=10, description="the trend pay-off at which its gate opens"
    )
    reversion_threshold: float = Field(
        default=0.35, ge=-10, le=10, description="the reversion pay-off at which its gate opens"
    )
    calm_threshold: float = Field(
        default=0.21, ge=-10, le=10, description="the calm pay-off at which its gate opens"
    )
    calm_scale: float = Field(
        default=3.0,
        ge=0,
        le=10,
        description="the calm pay-off if volatility and 12-month return correlate at -1",
    )
    memory_days: float = Field(
        default=364.0,
        ge=0.01,
        le=36_500,
        description="calendar days in which a past pay-off's weight in the gates falls by e",
    )
    shared_prior: float = Field(
        default=0.005,
        ge=0,
        le=0.1,
        description="prior sd of the part of a weight that all compartments share",
    )
    own_prior: float = Field(
        default=0.005,
        ge=1e-4,
        le=0.1,
        description="prior sd of a compartment's own part of a weight",
    )
    trust: float = Field(
        default=0.1,
        ge=0.001,
        le=1,
        description="weight of the prior and of other markets' evidence, against this market's",
    )
    cost_weight: float = Field(
        default=1.0,
        ge=0,
        le=100,
        description="the share of a trade's cost that one period's forecast must cover",
    )
