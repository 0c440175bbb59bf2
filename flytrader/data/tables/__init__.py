"""The one reader of users' tables: CSV, Parquet, xlsx and DataFrames, long or wide.

schema = Schema("costs", (TICKER, Column("cost", "number", aliases=("fee",))))
table = read_table("costs.csv", schema)
table["ticker"], table["cost"]
"""

from flytrader.data.tables.reader import read_table
from flytrader.data.tables.schema import DATE, TICKER, Column, ReadOptions, Schema
from flytrader.data.tables.table import Table

__all__ = ["DATE", "TICKER", "Column", "ReadOptions", "Schema", "Table", "read_table"]
