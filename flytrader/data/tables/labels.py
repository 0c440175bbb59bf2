"""Columns of text: tickers, other labels, and yes-or-no flags."""

import re
import unicodedata

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.errors import DataError
from flytrader.core.text import unguarded
from flytrader.data.tables.cells import Cells, texts
from flytrader.data.tables.dates import first_row, recoded
from flytrader.data.tables.table import Coded, Where, coded_texts

_PADDING = " \t\r\n\0\xa0\u3000\u200b\ufeff"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_KEPT_AS_TEXT = re.compile(r"""="(\w+)"|'(\d+)""")  # how exports protect leading zeros
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], 0.0
)


def tidy(text: str, is_ticker: bool = True, from_text_file: bool = False) -> str:
    text = unicodedata.normalize("NFKC" if is_ticker else "NFC", text).strip(_PADDING)
    if not from_text_file:
        return text
    if len(text) > 1 and text[0] == text[-1] == '"' and is_ticker:  # quoted after a space
        text = text[1:-1]
    if is_ticker and (code := _KEPT_AS_TEXT.fullmatch(text)):
        return code[1] or code[2]
    return unguarded(text)


def require_printable(ticker: str, place: str) -> None:
    if _CONTROL.search(ticker):
        raise DataError(
            f"{place}: the ticker {ticker[:40]!r} holds a control character. Remove it."
        )


def read_labels(cells: Cells, is_ticker: bool, from_text_file: bool, where: Where) -> Coded:
    distinct, indices = cells.distinct()
    spelled = [tidy(text, is_ticker, from_text_file) for text in texts(distinct)]
    if is_ticker:
        for index, ticker in enumerate(spelled):
            if not ticker.isprintable():
                require_printable(ticker, where(first_row(indices, index)))
    codes, values = coded_texts(spelled)
    coded = Coded(recoded(indices, codes), values)
    stored = getattr(cells.type, "value_type", None) is not None
    return (
        coded.kept(slice(None)) if stored else coded
    )  # a stored dictionary may list unused values


def read_flags(cells: Cells, where: Where) -> Floats:
    codes, values = read_labels(cells, False, False, where)
    for code, text in enumerate(values):
        if text.lower() not in _FLAGS:
            raise DataError(f"{where(first_row([codes], code))}: {text!r} is not true or false.")
    flags: Floats = np.array([*(_FLAGS[text.lower()] for text in values), np.nan])[codes]
    return flags
