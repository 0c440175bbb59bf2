"""Whatever happens to a stored file, the answer is the right one or a refusal that names it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.studies.school import graduates
from tests.studies.small_study import SMALL

MARKET = exchangeable_market(0, 24, 340)
END = str(MARKET.dates[320])
WEIGHTS = MARKET.frame().iloc[262::5].rank(axis=1).le(4) / 4
STORED = Path(__file__).parent / "stored/format_1"


def cut(content, rng, other):
    return content[: rng.integers(len(content))]


def cut_at_a_line_end(content, rng, other):
    return content[: content.rfind(b"\n", 0, max(len(content) * 3 // 4, 1)) + 1]


def zeroed(content, rng, other):
    first = rng.integers(len(content) // 2, len(content))
    return (content[:first] + bytes(4096) + content[first + 4096 :])[: len(content)]


def swapped(content, rng, other):
    return other


DAMAGES = (cut, cut_at_a_line_end, zeroed, swapped)


def files_of(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def holds_up(folder, other, readers, seed=0):
    """Damage each file in turn in each way. Returns the files for which a reader refused."""
    rng, refused = np.random.default_rng(seed), set()
    right = [read() for read in readers]
    for name in files_of(folder):
        whole = (folder / name).read_bytes()
        for damage in DAMAGES:
            (folder / name).write_bytes(damage(whole, rng, (other / name).read_bytes()))
            for read, answer in zip(readers, right, strict=True):
                try:
                    assert read() == answer, (name, damage.__name__)
                except ft.FlytraderError as error:
                    assert name.name in str(error), (damage.__name__, error)
                    refused.add(name.as_posix())
        (folder / name).write_bytes(whole)
    return refused


def page(folder):
    return lambda: ft.report(folder, out=folder.parent / "page.html").read_bytes()


def two_runs(tmp_path, study, **choices):
    return [
        study(MARKET, seed=seed, settings=SMALL, **choices).save(tmp_path / str(seed), report=False)
        for seed in range(2)
    ]


def test_a_learners_run(tmp_path):
    run, other = two_runs(tmp_path, ft.backtest, end=END)
    readers = [
        page(run),
        lambda: ft.update(run, MARKET).summary,
        lambda: ft.backtest(MARKET, checkpoint=run / "checkpoints/end", settings=SMALL).summary,
    ]
    assert holds_up(run, other, readers) == {name.as_posix() for name in files_of(run)}


def test_a_run_of_given_weights_and_its_replay(tmp_path):
    run, other = (
        ft.backtest(MARKET, weights=share * WEIGHTS, end=END).save(
            tmp_path / str(share), report=False
        )
        for share in (1, 0.5)
    )
    readers = [
        page(run),
        lambda: ft.update(run, MARKET).summary,
        lambda: ft.replay(run, MARKET).summary,
    ]
    assert "given_weights.safetensors" in holds_up(run, other, readers)


def test_a_sweep_that_is_taken_up_again(tmp_path):
    def sweep(seed, out):
        grid = {"book.size": [3, 4]}
        return ft.sweep(
            MARKET, grid, brain="random", seed=seed, out=out, report=False
        ).cells.to_csv()

    run, other = tmp_path / "0", tmp_path / "1"
    sweep(0, run), sweep(1, other)

    def again():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        return sweep(0, shutil.copytree(run, tmp_path / "copy"))

    assert "cells.journal" in holds_up(run, other, [page(run), again])


def written_market(folder, seed=0):
    market = exchangeable_market(seed, 24, 340)
    close, tickers = market.frame(), list(market.tickers[seed : seed + 3])
    splits = pd.DataFrame({"date": close.index[100:103], "ticker": tickers, "ratio": 1.25})
    whole = market.replace(
        benchmark=close.mean(axis=1), splits=splits, features={"size": close}, name=f"No. {seed}"
    )
    return ft.check(whole, out=folder).saved_to


def changes_in(folder):
    return [f.detail for f in ft.load_market(folder).findings if f.kind == "changed_file"]


@pytest.mark.parametrize("seed", range(5))
def test_a_market_that_we_wrote(tmp_path, seed):
    folder, other = written_market(tmp_path / "0"), written_market(tmp_path / "1", 1)
    settings = (folder / "market.toml").read_bytes()

    def read():
        for name in files_of(folder):
            # Another market's whole text cannot be told from an edit, and is named as one.
            text = (folder / name).read_bytes()
            if name.suffix in (".csv", ".toml") and text == (other / name).read_bytes():
                raise ft.DataError(changes_in(folder))
        # Nor can settings that end at a line end.
        if (text := (folder / "market.toml").read_bytes()) != settings and text.endswith(b"\n"):
            raise ft.DataError(changes_in(folder))
        market = ft.load_market(folder)
        return market.fingerprint, market.name, market.survivors_only, market.simulated

    assert holds_up(folder, other, [read], seed) == {name.name for name in files_of(folder)}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_table_that_is_cut_anywhere_is_refused(tmp_path, line_end):
    path = written_market(tmp_path / "market") / "benchmark.csv"
    whole = path.read_bytes().replace(b"\n", line_end)
    end = len(whole) - len(line_end)
    for size in (*range(0, end, 97), *range(end - 60, end)):
        path.write_bytes(whole[:size])
        with pytest.raises(ft.DataError, match=r"benchmark\.csv is cut short"):
            ft.load_market(path.parent)


@pytest.mark.parametrize("name", ["benchmark.csv", "features.parquet", "market.toml"])
def test_a_missing_file_is_refused_until_the_record_is_deleted(tmp_path, name):
    folder = written_market(tmp_path / "market")
    (folder / "market.toml").write_text('currency = "USD"\n', encoding="utf-8")
    (folder / name).unlink()
    with pytest.raises(ft.DataError, match=rf"{name} is missing.*delete .*written\.json"):
        ft.load_market(folder, currency="USD")
    (folder / "written.json").unlink()
    assert ft.load_market(folder, currency="USD").tickers == MARKET.tickers


EDITS = {
    "first row deleted": lambda rows: [rows[0], *rows[2:]],
    "last but one deleted": lambda rows: [*rows[:-2], rows[-1]],
    "most rows deleted": lambda rows: [*rows[:2], rows[-1]],
    "last value shortened": lambda rows: [*rows[:-1], rows[-1][:-2] + b"\n"],
    "row added": lambda rows: [*rows, b"2030" + rows[-1][4:]],
    "replaced": lambda rows: [rows[0], b"2030" + rows[-1][4:]],
}


@pytest.mark.parametrize("name", ["benchmark.csv", "splits.csv"])
def test_an_edited_table_loads_and_a_run_names_it(tmp_path, name):
    folder = written_market(tmp_path / "market")
    assert not changes_in(folder)
    rows = (folder / name).read_bytes().splitlines(keepends=True)
    for kind, edit in EDITS.items():
        (folder / name).write_bytes(b"".join(edit(rows)))
        assert f"{name} has changed" in changes_in(folder)[0], kind
    (folder / name).write_bytes(b"".join(EDITS["row added"](rows)))
    assert any(name in limit for limit in ft.backtest(folder, weights=WEIGHTS).limits)


@pytest.mark.parametrize("end", [b"\n", b""])
def test_the_last_key_of_market_toml_may_be_removed(tmp_path, end):
    path = written_market(tmp_path / "market") / "market.toml"
    path.write_bytes(b"\n".join(path.read_bytes().splitlines()[:-1]) + end)
    assert "market.toml has changed" in changes_in(path.parent)[0]


@pytest.mark.parametrize(
    ("name", "change", "is_replaced"),
    [
        ("benchmark.csv", lambda text: text[: text.index(b"\n", 99) + 4], True),
        ("benchmark.csv", lambda text: text[: text.rindex(b"\n", 0, -1) - 2], True),
        ("benchmark.csv", lambda text: text[:-20] + bytes(20), True),
        ("prices.parquet", lambda content: content[:-100], True),
        ("benchmark.csv", lambda text: text[: text.index(b"\n", 99) + 1], False),
        ("benchmark.csv", lambda text: text[: text.rindex(b"\n", 0, -1)], False),
        ("benchmark.csv", lambda text: text[:-3], False),
    ],
)
def test_overwrite_replaces_damage_but_no_possible_edit(tmp_path, name, change, is_replaced):
    path = written_market(tmp_path / "market") / name
    path.write_bytes(changed := change(path.read_bytes()))
    if not is_replaced:
        with pytest.raises(ft.SettingsError, match="changed ones"):
            ft.check(MARKET, out=path.parent, overwrite=True)
        with pytest.raises(ft.DataError, match="remove it and write the market again"):
            ft.load_market(path.parent)
        assert path.read_bytes() == changed
        path.unlink()
    ft.check(MARKET, out=path.parent, overwrite=True)
    assert not changes_in(path.parent)


def test_edited_prices_load_in_any_form(tmp_path):
    path = written_market(tmp_path / "market") / "prices.parquet"
    pq.write_table(shorter := pq.read_table(path)[:-1], path)  # which keeps the mark
    assert "prices.parquet has changed" in changes_in(path.parent)[0]
    shorter.to_pandas().to_parquet(path)
    assert "prices.parquet has changed" in changes_in(path.parent)[0]
    path.unlink()
    shorter.to_pandas().to_csv(path.with_suffix(".csv"), index=False)
    assert "prices.parquet was replaced" in changes_in(path.parent)[0]


def test_a_record_of_hashes_alone_still_opens(tmp_path):
    record = written_market(tmp_path / "market") / "written.json"
    record.write_text(json.dumps({"hashes": json.loads(record.read_bytes())["hashes"]}))
    (record.parent / "splits.csv").unlink()
    assert "splits.csv is missing" in changes_in(record.parent)[0]


@pytest.mark.parametrize("old", [False, True])
def test_edited_settings_are_refused_but_other_line_ends_are_not(tmp_path, old):
    market, run = STORED / "market", tmp_path / "run"
    if old:
        shutil.copytree(STORED / "run", run)
    else:
        ft.backtest(market, end="2016-02-01", settings=SMALL).save(run)
    right = ft.update(run, market).summary
    for path in (*run.rglob("*.json"), *run.glob("*.csv"), *run.glob("*.html")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert ft.update(run, market).summary == right and ft.report(run)
    document = json.loads((run / "run.json").read_bytes())
    document["settings"]["costs"]["commission"] = 0.0
    (run / "run.json").write_text(json.dumps(document), encoding="utf-8")
    with pytest.raises(ft.DataError, match=r"run\.json w(as|ere) edited"):
        ft.update(run, market)


def test_a_later_checkpoint_in_a_run_without_hashes(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    later = ft.update(run, STORED / "market").save(tmp_path / "later", report=False)
    shutil.copytree(later / "checkpoints", run / "checkpoints", dirs_exist_ok=True)
    with pytest.raises(ft.DataError, match="belongs to another run"):
        ft.update(run, STORED / "market")


@pytest.mark.parametrize("damage", [cut, zeroed, swapped])
def test_a_damaged_school_in_the_cache_is_trained_again(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(graduates, "cache_folder", lambda: tmp_path)

    def equity(seed=0):
        graduates._recent.clear()
        return ft.backtest(MARKET, seed=seed, settings=SMALL).summary["final_equity"]

    right = equity()
    (path,) = (tmp_path / "school").iterdir()
    whole, _ = path.read_bytes(), equity(1)
    (other,) = set(path.parent.iterdir()) - {path}
    path.write_bytes(damage(whole, np.random.default_rng(0), other.read_bytes()))
    assert equity() == right and path.read_bytes() == whole


KERNEL = """
import numpy as np
from flytrader.data.panel.rolling import carry_forward
print(carry_forward(np.array([[1.0], [np.nan]]), 0.0).sum())
"""


def test_a_damaged_kernel_in_the_cache_is_compiled_again(tmp_path):
    def printed():
        environment = os.environ | {"FLYTRADER_CACHE": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", KERNEL], env=environment).strip()

    assert printed() == b"2.0"
    for name in files_of(tmp_path):
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(whole[:200] + bytes(4096) + whole[4296:])
    assert printed() == b"2.0"
    assert all(bytes(4096) not in (tmp_path / name).read_bytes() for name in files_of(tmp_path))
