import pandas as pd
import pytest

from flytrader.core.errors import SettingsError
from flytrader.data.fetch.request import company_names


def test_companies_may_come_as_a_series():
    assert company_names(pd.Series({"A": " Acme", "B": "Bolt"})) == {"A": "Acme", "B": "Bolt"}


@pytest.mark.parametrize("companies", [["A", "B"], pd.Series({"A": "Acme", "B": None}), {"A": " "}])
def test_a_company_without_a_name_is_refused(companies):
    with pytest.raises(SettingsError, match="TICKER=NAME"):
        company_names(companies)
