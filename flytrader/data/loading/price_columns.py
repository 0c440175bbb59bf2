"""The columns of a price table, under the headers that vendors and exchanges give them."""

from flytrader.data.tables import DATE, TICKER, Column, Schema
from flytrader.data.tables.schema import words

_ALIASES = {
    "close": "closing_price close_price price_close close/last closing dlyclose clspric px_last "
    "trdprc_1 last last_price 終値 收盘 收盘价 종가 schluss schlusskurs zamknięcie clôture clot "
    "cours_de_clôture cierre chiusura fechamento slutkurs stängning đóng_cửa zuletzt dernier "
    "último prccd dlyprc prc price 株価 kurs cours",
    "adj_close": "adjusted_close adjusted_closing_price adj_close_price adjusted_close_price "
    "close_adj close_adjusted adj_price adjusted_price adjustment_close adjusted "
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
    "acvol_uns dlyvol cshtrd tottrdqty ttl_trd_qnty ttltradgvol vol 出来高 売買高 成交量 거래량 "
    "stücke stuecke volumen wolumen volym khối_lượng",
}
FIELDS = {
    name: Column(name, "number", name == "close", words(aliases), percent=False)
    for name, aliases in _ALIASES.items()
}
CURRENCY = Column(
    "currency", "text", False, words("ccy currency_code crncy curcdd 通貨 währung devise valuta")
)
PRICES = Schema(
    "prices",
    (DATE, TICKER._replace(required=False), *FIELDS.values(), CURRENCY),
    wide=("ticker", "close"),
    stand_ins={"close": "adj_close"},
    mappable=True,
)
# Folded headers that come with unadjusted prices. Vendors date and scale them differently.
ADJUSTMENT_FACTORS = frozenset(
    words("adjustmentfactor adjfactor cfacpr dlycumfacpr ajexdi splitfactor splitcoefficient")
)
