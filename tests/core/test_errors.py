from flytrader.core.errors import nearest


def test_the_nearest_word_is_found_in_any_letter_case():
    assert nearest("appl", ["AAPL", "GLD", "SPY"]) == "AAPL"
    assert nearest("MOMENTM", ["equal", "momentum", "reversal"]) == "momentum"
