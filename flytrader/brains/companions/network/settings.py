"""The settings of both networks."""

from typing import Literal, Self

from pydantic import Field, model_validator

from flytrader.core.settings.section import Section


class NetworkSettings(Section):
    first_layer: int = Field(
        default=16, ge=1, le=256, description="units in the first hidden layer"
    )
    second_layer: int = Field(
        default=8, ge=1, le=256, description="units in the second hidden layer"
    )
    temperature: float = Field(default=1.0, ge=0.02, le=100, description="of the microstate units")
    centred: bool = Field(
        default=False, description="subtract temperature × log(inputs + 1) in each microstate unit"
    )
    epochs: int = Field(
        default=20, ge=1, le=10_000, description="the most passes over the training rows"
    )
    patience: int = Field(
        default=20,
        ge=1,
        le=10_000,
        description="epochs without a better validation error before a stop",
    )
    batch: int = Field(default=32, ge=1, le=4096, description="rows in a batch")
    learning_rate: float = Field(default=0.001, gt=0, le=1, description="Adam's learning rate")
    gradient_decay: float = Field(default=0.9, ge=0, lt=1, description="Adam's β₁")
    square_decay: float = Field(default=0.999, ge=0, lt=1, description="Adam's β₂")
    epsilon: float = Field(default=1e-8, gt=0, le=1, description="Adam's ε")
    horizon: int = Field(
        default=5, ge=1, le=252, description="days ahead that lab forecast predicts"
    )
    scale_target: bool = Field(default=False, description="z-score the target of lab forecast")
    train_days: int = Field(
        default=1260, ge=20, le=100_000, description="training days of a window"
    )
    validation_days: int = Field(
        default=126, ge=1, le=100_000, description="validation days of a window"
    )
    test_days: int = Field(default=126, ge=2, le=100_000, description="test days of a window")
    gap_days: int = Field(
        default=5, ge=1, le=1000, description="days left out on each side of validation"
    )
    step_days: int = Field(
        default=252, ge=2, le=100_000, description="days from one window to the next"
    )
    inputs: Literal["bars", "standard"] = Field(
        default="bars",
        description="what the brains see: bars (the eleven) or standard (the fly's inputs)",
    )
    train_weeks: int = Field(
        default=252, ge=1, le=2600, description="outcomes that a brain trains on"
    )
    validation_weeks: int = Field(
        default=25, ge=1, le=520, description="outcomes that it validates on"
    )
    gap_weeks: int = Field(default=1, ge=0, le=52, description="outcomes left out between the two")
    refit_weeks: int = Field(
        default=50, ge=1, le=2600, description="outcomes from one fit to the next"
    )
    stocks_per_week: int = Field(
        default=100,
        ge=1,
        le=5000,
        description="stocks that a brain draws from each outcome to keep",
    )
    target_clip: float = Field(
        default=5.0, gt=0, le=1000, description="the cap on a brain's target, in volatility units"
    )

    @model_validator(mode="after")
    def _no_overlap(self) -> Self:
        if self.gap_days < self.horizon:
            raise ValueError(
                "network.gap_days is below network.horizon, so targets would reach into the "
                "days that judge them; raise it"
            )
        if self.step_days < self.test_days:
            raise ValueError(
                "network.step_days is below network.test_days, so days would be tested twice; "
                "raise it"
            )
        return self
