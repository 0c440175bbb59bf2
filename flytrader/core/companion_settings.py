"""Settings of the three companion systems."""

from flytrader.core.section import Section


class FlyhashSettings(Section):
    pass


class ForagerSettings(Section):
    pass


class NetworkSettings(Section):
    pass
