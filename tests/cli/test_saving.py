"""Saving costs the user neither a file nor a result."""

import errno
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import flytrader as ft
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.reports.run_folder import Run, read_run, write_run

MARKET = exchangeable_market(0, 12, 300)
QUICK = ("backtest", "prices.csv", "--brain", "reversal", "--currency", "USD", "--costs", "none")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MARKET.frame().to_csv("prices.csv")
    settings = {"luck.draws": 0, "learning.school": False}
    return ft.backtest(MARKET, settings=settings).save("run")


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_hidden_files_and_folders_outlast_an_overwrite(cli, run):
    hidden = [".notes", ".git/objects/a", "checkpoints/end/.keep"]
    for name in hidden:
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        (run / name).write_text("mine")
    (run / ".link").symlink_to(run.resolve().parent)
    (run / "empty").mkdir()
    assert cli(*QUICK, "--out", run, "--overwrite")[0] == 0
    assert all((run / name).read_text() == "mine" for name in hidden)
    assert (run / ".link").is_symlink() and (run / "empty").is_dir()
    document = read_run(run).document
    assert document["request"]["brain"] == "reversal"
    files = {path.relative_to(run).as_posix() for path in run.rglob("*") if path.is_file()}
    assert files == {*hidden, *document["files"], "run.json", "report.html"}


@pytest.mark.parametrize("name", ["notes.txt", "trades.csv", "report.html", "run.json", "link"])
def test_a_users_file_link_or_edit_stops_an_overwrite(cli, run, name):
    if name == "link":
        (run / name).symlink_to(run.resolve().parent)
    else:
        with (run / name).open("a") as file:
            file.write("mine")
    before = sorted(run.iterdir())
    status, _, error = cli(*QUICK, "--out", run, "--overwrite")
    assert status == 2 and name in error and sorted(run.iterdir()) == before


def test_a_rebuilt_report_is_still_ours(cli, run):
    (run / "report.html").unlink()
    ft.report(run)
    assert cli(*QUICK, "--out", run, "--overwrite")[0] == 0


@pytest.mark.parametrize("name", ["splits.csv", "features.csv", "benchmark.csv", "market.toml"])
def test_check_replaces_no_file_of_the_users(tmp_path, name):
    ft.check(MARKET, out=tmp_path / "mine")
    ft.check(MARKET, out=tmp_path / "mine", overwrite=True)
    (tmp_path / "mine" / name).write_text("by hand")
    with pytest.raises(ft.SettingsError, match=name):
        ft.check(MARKET, out=tmp_path / "mine", overwrite=True)
    assert (tmp_path / "mine" / name).read_text() == "by hand"


def test_saves_in_the_same_second_each_get_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    together = Barrier(4)

    def save(number):
        together.wait(10)
        return write_run(Run({"kind": "test", "number": number}, files={"a": b"a"}), None)

    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(save, range(100)))
    assert [read_run(folder).document["number"] for folder in folders] == [*range(100)]


@pytest.mark.parametrize("seen", [False, True])
def test_a_mount_point_takes_a_run_and_another(cli, run, monkeypatch, seen):
    """A folder that is bound from the same disk does not show as a mount point."""
    (volume := Path("volume").resolve()).mkdir()
    (volume / "lost+found").mkdir() if seen else None
    rename = os.rename

    def stuck(source, target):
        if volume in (Path(source), Path(target)):
            raise OSError(errno.EBUSY, "Device or resource busy")
        if (volume in Path(source).parents) != (volume in Path(target).parents):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    monkeypatch.setattr(os, "rename", stuck)
    monkeypatch.setattr(os.path, "ismount", lambda path: seen and path == volume)
    for size, more in ((2, ()), (3, ("--overwrite",))):
        assert cli(*QUICK, "--set", f"book.size={size}", "--out", volume, *more)[0] == 0
        assert read_run(volume).document["settings"]["book"]["size"] == size
    assert not [*volume.glob(".*"), *volume.parent.glob(".*")]


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(cli, run, monkeypatch):
    def read_only(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    status, _, error = cli("backtest", "no such market", "--out", "new")
    assert status == 2 and "Read-only" in error


def test_a_run_that_cannot_be_saved_goes_elsewhere(cli, run, monkeypatch):
    rename = Path.rename

    def held_open(source, target):
        if source == run.resolve():
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", held_open)
    status, _, error = cli(*QUICK, "--out", run, "--overwrite")
    (elsewhere,) = Path("runs").iterdir()
    assert status == 2 and "being used" in error and str(elsewhere.resolve()) in error
    assert [read_run(each).document["request"]["brain"] for each in (run, elsewhere)] == [
        "fly",
        "reversal",
    ]


@pytest.mark.parametrize("held", ["days.csv", "run.json", "weeks.csv"])
def test_a_file_that_is_held_open_beside_a_hidden_one_leaves_the_old_run(run, monkeypatch, held):
    (run / ".DS_Store").touch()
    before, replace = files_in(run), Path.replace

    def held_open(source, target):
        if target == run.resolve() / held:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(ft.SavedElsewhere) as raised:
        ft.backtest(MARKET, scores=MARKET.frame()).save(run, overwrite=True)
    assert files_in(run) == before and read_run(raised.value.folder)


def test_files_that_cannot_be_put_back_are_kept_and_named(run, monkeypatch):
    (run / ".DS_Store").touch()
    before, replace, moves = files_in(run), Path.replace, []

    def failing_midway(source, target):
        if Path(target).is_relative_to(run.resolve()):
            moves.append(target)
            if len(moves) > 3:
                raise OSError(errno.EIO, "Input/output error")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing_midway)
    with pytest.raises(ft.SavedElsewhere) as raised:
        ft.backtest(MARKET, scores=MARKET.frame()).save(run, overwrite=True)
    (spare,) = run.resolve().glob(".spare*")
    assert f"kept in {spare}" in str(raised.value)
    now = files_in(run)
    lost = [path for path, content in before.items() if content and now.get(path) != content]
    assert lost and all((spare / p.relative_to(run)).read_bytes() == before[p] for p in lost)


def test_a_reader_may_finish_a_save_that_is_under_way(run, monkeypatch):
    (run / ".DS_Store").touch()
    replace = Path.replace

    def overtaken(source, target):
        monkeypatch.setattr(Path, "replace", replace)
        read_run(run)
        return replace(source, target)

    result = ft.backtest(MARKET, brain="reversal")
    monkeypatch.setattr(Path, "replace", overtaken)
    result.save(run, overwrite=True)
    assert read_run(run).document["request"]["brain"] == "reversal"


def test_runs_may_be_a_link_to_a_folder_that_is_not_there_yet(run):
    Path("runs").symlink_to("elsewhere")
    folder = write_run(read_run(run), None)
    assert folder.resolve().parent.name == "elsewhere" and read_run(folder)


def test_a_private_folder_stays_private(cli, run):
    run.chmod(0o700)
    assert cli(*QUICK, "--out", run, "--overwrite")[0] == 0 and run.stat().st_mode & 0o777 == 0o700


def test_report_keeps_a_page_that_was_edited(cli, run):
    (run / "report.html").write_text("mine")
    status, _, error = cli("report", run)
    assert status == 2 and "report.html" in error and (run / "report.html").read_text() == "mine"


def test_a_run_whose_folder_was_taken_meanwhile_goes_elsewhere(cli, run):
    Path("mine.py").write_text(
        "from pathlib import Path\n"
        "def brain(week):\n"
        "    Path('new').mkdir(exist_ok=True)\n"
        "    Path('new/notes.txt').write_text('mine')\n"
        "    return week.close[-1]\n"
    )
    status, _, error = cli(*QUICK, "--brain", "mine.py:brain", "--out", "new")
    (elsewhere,) = Path("runs").iterdir()
    assert status == 2 and str(elsewhere.resolve()) in error and read_run(elsewhere)
