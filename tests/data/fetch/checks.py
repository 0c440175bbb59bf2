import pandas as pd


def stored(folder, ticker, field="close"):
    """One stock's values in a market folder, read without flytrader."""
    prices = pd.read_parquet(f"{folder}/prices.parquet")
    rows = prices[prices["ticker"] == ticker].dropna(subset="close")
    return pd.Series(rows[field].to_numpy(float), pd.to_datetime(rows["date"])).sort_index()


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
