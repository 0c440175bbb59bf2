"""Settings of the gated brain."""

from flytrader.core.section import Section


class GatedSettings(Section):
    pass
