"""The columns of a price table, under the headers that vendors and exchanges give them."""

from flytrader.data.tables import DATE, TICKER, Column, Schema
from flytrader.data.tables.schema import words

_ALIASES = {
    "close": "closing_price close_price price_close close/last closing dlyclose clspric px_last "
    "trdprc_1 last last_price 終値 收盘 收盘价 종가 schluss schlusskurs zamknięcie clôture clot "
    "cours_de_clôture cierre chiusura fechamento slutkurs stängning đóng_cửa zuletzt dernier "
    "último prccd dlyprc prc price 株価 kurs cours",
    "adj_close": "adjusted_close adjusted_closing_price adj_close_price adjusted_close_price "
    "close_adj close_adjusted adj_price adjusted_price adjustment_close adjc adjusted "
    "total_return_index tot_return_index_gross_dvds 調整後終値 終値調整値 調整後終値* 修正後終値",
    "open": "opening_price open_price price_open opening px_open open_prc dlyopen opnpric prcod "
    "始値 开盘 开盘价 시가 eröffnung eröffnungskurs erster otwarcie ouverture ouv apertura "
    "abertura öppning mở_cửa",
    "high": "high_price price_high highest_price day_high px_high high_1 dlyhigh hghpric prchd "
    "askhi hight 高値 最高 最高价 고가 hoch höchstkurs najwyższy plus_haut haut máximo massimo "
    "máxima högsta cao_nhất max",
    "low": "low_price price_low lowest_price day_low px_low low_1 dlylow lwpric prcld bidlo 安値 "
    "最低 最低价 저가 tief tiefstkurs najniższy plus_bas bas mínimo mínima lägsta thấp_nhất min",
    # German sites give shares as Stücke, and then Volumen is money.
    "volume": "total_volume trading_volume share_volume shares_traded number_of_shares px_volume "
    "acvol_uns dlyvol cshtrd tottrdqty ttl_trd_qnty ttltradgvol total_traded_quantity "
    "traded_quantity no_of_shares no_of_shrs vol 出来高 売買高 成交量 成交股數 거래량 "
    "stücke stuecke volumen wolumen volym khối_lượng",
}
FIELDS = {
    name: Column(name, "number", name == "close", words(aliases), percent=False)
    for name, aliases in _ALIASES.items()
}
CURRENCY = Column(
    "currency", "text", False, words("ccy currency_code crncy curcdd 通貨 währung devise valuta")
)
# What else a vendor knows of each bar. None of these is kept as it is.
_EVIDENCE = {
    "return": "ret dlyret mthret total_return dretwd pct_chg s_dq_pctchange 涨跌幅 returns "
    "daily_return pct_change log_return retx dlyretx dretnd price_return",
    "delisting_return": "dlret",
    "previous_close": "pre_close s_dq_preclose pre_close_price prev_close prior_close "
    "previous_closing_price prev_close_price 前收盘 前收盘价 昨收 昨收价 基準値段",
    "unadjusted_close": "close_unadj unadj_close raw_close",
    "amount": "value_traded traded_value trading_value turnover_value total_turnover dollar_volume "
    "tottrdval ttltrfval dlyprcvol s_dq_amount money va 成交额 成交金额 成交金額 売買代金 거래대금 "
    "turnover",
}
_EVENTS = {
    "dividend": "dividends div_cash cash_dividend cash_dividends dividend_amount ex_dividend "
    "dividend_per_share divamt divd div 配当 配当金",
    "split": "splits stock_splits stock_split split_ratio split_factor split_coefficient "
    "dlyfacprc 分割比率",
    "factor": "cfacpr dlycumfacpr ajexdi adj_factor adjustment_factor adjust_factor "
    "s_dq_adjfactor cum_adj_factor cumulative_factor back_adjust_factor hfq_factor "
    "fore_adjust_factor qfq_factor price_factor 复权因子 調整係数",
    "dividend_factor": "trfd",
}
EXTRAS = {
    name: Column(
        name,
        "number",
        False,
        words(aliases),
        percent=name.endswith("return"),
        ratio=name == "split",
        junk="blank" if name in _EVIDENCE else "refused",
        incidental=True,
    )
    for name, aliases in (_EVIDENCE | _EVENTS).items()
}
_SERIES = Column("series", "text", False, ("sctysrs",), incidental=True)
TARGET_NAMES = ("weight", "side", "score", "shares", "price_paid", "bought")
PRICES = Schema(
    "prices",
    (DATE, TICKER._replace(required=False), *FIELDS.values(), CURRENCY, *EXTRAS.values(), _SERIES),
    wide=("ticker", "close"),
    stand_ins={"close": "adj_close"},
    mappable=True,
    foreign=TARGET_NAMES,
)
