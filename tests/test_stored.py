"""A market, a run and a checkpoint as users stored them. Every later release must open them.

Never write these files again: add a folder for each new format version.
"""

from pathlib import Path

import pandas as pd
import pytest

import flytrader as ft
from flytrader.reports.run_folder import read_run

each_format = pytest.mark.parametrize(
    "stored", sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda path: path.name
)


@each_format
def test_a_stored_run_goes_on_with_its_past_whole(stored):
    old = read_run(stored / "run").tables
    updated = ft.update(stored / "run", stored / "market")
    assert len(updated.days) > len(old["days"])
    for name in ("days", "trades"):
        past = getattr(updated, name).head(len(old[name]))[list(old[name])]
        pd.testing.assert_frame_equal(past, old[name], check_dtype=False)


@each_format
def test_a_stored_market_report_and_checkpoint_open(stored, tmp_path):
    market, document = ft.load_market(stored / "market"), read_run(stored / "run").document
    assert market.fingerprint == document["data_hash"]
    page = ft.report(stored / "run", out=tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"${document['summary']['final_equity']:,.0f}" in page
    assert ft.backtest(market, checkpoint=stored / "run/checkpoints/end").summary["weeks"] == 4


@each_format
def test_a_stored_run_still_replays(stored):
    replayed = ft.replay(stored / "run", stored / "market")
    assert replayed and not replayed.summary["changed"]["settings"]


def test_the_positions_of_format_1_follow_from_its_trades(tmp_path):
    stored = Path(__file__).parent / "stored/format_1"
    updated = ft.update(stored / "run", stored / "market")
    assert updated.settings.book.size is None
    assert ft.replay(updated.save(tmp_path / "run", report=False), stored / "market")
    whole = ft.backtest(updated.market, settings=updated.settings)
    kept = ("invariant_spreads", "own_calendars", "monthly_benchmark")
    kept += ("market_rates", "obeyed_size", "neutral_currency", "whole_lots", "checked_currencies")
    kept += ("true_tolls", "valued_paper")
    assert updated.settings.rules == ft.Rules(**dict.fromkeys(kept, False))
    assert updated.lead["selection"].all()
    pd.testing.assert_frame_equal(updated.lead, whole.lead, rtol=1e-9)


def test_weights_of_format_1_keep_their_pool_in_a_replay_and_their_positions_in_an_update():
    stored = Path(__file__).parent / "stored/format_1"
    market = ft.load_market(stored / "market")
    spells = pd.DataFrame({"ticker": market.tickers[2:], "start_date": None, "end_date": None})
    market = market.replace(membership=spells)
    assert ft.replay(stored / "weights_run", market)

    later = ft.Market.from_frames(market.frame()[150:], membership=spells)
    weights = pd.read_csv(stored / "weights_run/targets.csv")
    same = ft.backtest(market, weights=weights, end="2016-02-01", costs="none")
    old, new = (
        ft.update(run, later, end="2016-02-01").lead for run in (stored / "weights_run", same)
    )
    pd.testing.assert_frame_equal(old, new, atol=1e-9)


def test_longs_that_format_1_scaled_down_stay_so():
    """The run was given longs of up to 2, beside shorts of up to 1.5."""
    stored = Path(__file__).parent / "stored/format_1"
    old = read_run(stored / "levered_run").tables
    updated = ft.update(stored / "levered_run", stored / "market")
    for name in ("days", "targets"):
        past = getattr(updated, name).head(len(old[name]))
        pd.testing.assert_frame_equal(past, old[name], check_dtype=False)
    assert ft.replay(stored / "levered_run", stored / "market")


@each_format
def test_a_stored_account_knows_its_entries(stored):
    end = read_run(stored / "run").document["summary"]["end"]
    updated = ft.update(stored / "run", stored / "market", end=end)
    anew = ft.backtest(stored / "market", settings=updated.settings, end=end)
    slots = (result.record.ledger.slots for result in (updated, anew))
    old, new = (each[each["units"] != 0] for each in slots)
    assert len(old) and old["entry_day"].tolist() == new["entry_day"].tolist()
    assert old["entry_price"] == pytest.approx(new["entry_price"])


def test_a_run_that_traded_on_paper_in_yen_still_replays():
    stored = Path(__file__).parent / "stored/format_1"
    assert ft.replay(stored / "yen_run", stored / "yen_market")
    valued = {"rules.valued_paper": True}
    assert not ft.replay(stored / "yen_run", stored / "yen_market", settings=valued)
