import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flytrader.reports.render import units
from flytrader.reports.render.blocks import Axis, Chart, Marker, Series
from flytrader.reports.render.drawing import draw
from flytrader.reports.render.scales import scale_of

DAYS = np.array(["2024-01-01", "2024-01-02", "2024-01-05"], "datetime64[D]")


def test_a_line_its_labels_and_its_shading_by_hand():
    """Values from 0 to 100 have a margin of 5, so 0 lies 5/110 of the way up."""
    series, marker = Series("A", [0, np.nan, 100]), Marker("x", DAYS[1], "here")
    axis = Axis(unit=units.money_unit("USD"))
    drawn = draw(Chart("", "", DAYS, [series], axis, markers=[marker], spans=[tuple(DAYS[1:])]))
    assert [path.outline for path in drawn.paths] == ["M2500 0V1000H10000V0Z", "M0 955L10000 45"]
    assert (drawn.y_ticks[0], drawn.y_ticks[-1]) == ((4.55, "$0"), (95.45, "$100"))
    assert drawn.x_ticks[1] == (25, "02 Jan")
    assert drawn.markers == [(25, marker)]
    assert drawn.readings["series"] == [["A", "$0", "n/a", "$100"]]


def test_a_log_scale_spaces_equal_ratios_equally():
    scale = scale_of(Axis(unit=units.money_unit("USD"), log=True), [[1e3, 1e7]], 5, 0)
    assert list(scale.ticks.values()) == ["$1k", "$10k", "$100k", "$1M", "$10M"]
    assert scale.share(list(scale.ticks)) == pytest.approx([0, 0.25, 0.5, 0.75, 1])


@given(st.lists(st.floats(-1e30, 1e30) | st.just(np.nan), max_size=5), st.booleans())
def test_a_scale_holds_its_values_and_has_a_few_ticks(values, log):
    scale = scale_of(Axis(log=log), [values], 7, 0.05)
    shares = scale.share([*(value for value in values if value == value), *scale.ticks])
    assert ((shares > -1e-6) & (shares < 1 + 1e-6)).all()
    assert 1 <= len(scale.ticks) <= 8
