"""What stands in a column of tickers for something that is no stock."""

BASKET_NAME, CASH_NAME = "(basket)", "(cash)"
