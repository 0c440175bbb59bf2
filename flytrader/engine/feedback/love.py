"""Love: how far a run leads its benchmark."""

from flytrader.brains.settings import Settings


class Love:
    """The growth of the run and of its benchmark, at the end of each week on record."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.brain
        self.own = [1.0]
        self.benchmark = [1.0]

    def record(self, own_growth: float, benchmark_growth: float) -> None:
        self.own.append(self.own[-1] * own_growth)
        self.benchmark.append(self.benchmark[-1] * benchmark_growth)

    def strength(self) -> float:
        """0 while behind, rising to 1 at a lead of `love_lead`."""
        settings, weeks = self._settings, len(self.own) - 1
        then = max(weeks - settings.love_weeks, 0)
        if weeks < settings.love_wait or self.own[then] <= 0:
            return 0.0
        lead = self.own[-1] / self.own[then] - self.benchmark[-1] / self.benchmark[then]
        return min(max(lead / settings.love_lead, 0.0), 1.0)
