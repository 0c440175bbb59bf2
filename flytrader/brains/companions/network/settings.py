"""The settings of both networks."""

from typing import Literal, Self

from pydantic import model_validator

from flytrader.core.settings.section import Section, setting


class NetworkSettings(Section):
    first_layer: int = setting(16, "units in the first hidden layer", ge=1, le=256)
    second_layer: int = setting(8, "units in the second hidden layer", ge=1, le=256)
    temperature: float = setting(1.0, "of the microstate units", ge=0.02, le=100)
    centred: bool = setting(False, "subtract temperature × log(inputs + 1) in each microstate unit")
    epochs: int = setting(20, "the most passes over the training rows", ge=1, le=10_000)
    patience: int = setting(
        20, "epochs without a better validation error before a stop", ge=1, le=10_000
    )
    batch: int = setting(32, "rows in a batch", ge=1, le=4096)
    learning_rate: float = setting(0.001, "Adam's learning rate", gt=0, le=1)
    gradient_decay: float = setting(0.9, "Adam's beta 1", ge=0, lt=1)
    square_decay: float = setting(0.999, "Adam's beta 2", ge=0, lt=1)
    epsilon: float = setting(1e-8, "Adam's epsilon", gt=0, le=1)
    horizon: int = setting(5, "days ahead that lab forecast predicts", ge=1, le=252)
    scale_target: bool = setting(False, "z-score the target of lab forecast")
    train_days: int = setting(1260, "training days of a window", ge=20, le=100_000)
    validation_days: int = setting(126, "validation days of a window", ge=1, le=100_000)
    test_days: int = setting(126, "test days of a window", ge=2, le=100_000)
    gap_days: int = setting(5, "days left out on each side of validation", ge=1, le=1000)
    step_days: int = setting(252, "days from one window to the next", ge=2, le=100_000)
    inputs: Literal["bars", "standard"] = setting(
        "bars", "what the brains see: bars (the eleven) or standard (the fly's inputs)"
    )
    train_weeks: int = setting(252, "outcomes that a brain trains on", ge=1, le=2600)
    validation_weeks: int = setting(25, "outcomes that it validates on", ge=1, le=520)
    gap_weeks: int = setting(1, "outcomes left out between the two", ge=0, le=52)
    first_fit_weeks: int = setting(
        13,
        "outcomes before the first fit, with no scores until then; 0 ranks by the initial weights "
        "until refit_weeks",
        ge=0,
        le=2600,
    )
    refit_weeks: int = setting(50, "outcomes from one fit to the next", ge=1, le=2600)
    stocks_per_week: int = setting(
        100, "stocks that a brain draws from each outcome to keep", ge=1, le=5000
    )
    target_clip: float = setting(
        5.0, "the cap on a brain's target, in volatility units", gt=0, le=1000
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
