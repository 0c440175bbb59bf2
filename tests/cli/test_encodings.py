"""Output and files do not depend on the locale's encoding, which on Windows is seldom UTF-8."""

import ast
import io
import json
import sys
from pathlib import Path

import pytest

import flytrader as ft
from flytrader.cli import app

PACKAGE = Path(ft.__file__).parent
NAME = "株価é한"  # neither encoding has all of it
each_encoding = pytest.mark.parametrize("encoding", ["cp1252", "cp932"])


@pytest.fixture
def redirected(encoding, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"2024-01-{day:02},{NAME},{day},1\n" for day in range(8, 13))
    Path(f"{NAME}.csv").write_text("date,ticker,close,volume\n" + rows, "utf-8")

    def run(*arguments):
        streams = [io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2)]
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
            patch.setattr(sys, "stdout", streams[0])
            patch.setattr(sys, "stderr", streams[1])
            app.run(list(arguments))
        return stopped.value.code, *(each.buffer.getvalue().decode(encoding) for each in streams)

    return run


@each_encoding
def test_the_settings_are_listed_without_escapes(redirected):
    status, out, _ = redirected("settings")
    assert (status, "costs.commission" in out, "\\" in out) == (0, True, False)


@each_encoding
def test_a_name_is_escaped_only_where_the_encoding_lacks_it(redirected, encoding):
    shown = NAME.encode(encoding, "backslashreplace").decode(encoding)
    status, out, _ = redirected("check", f"{NAME}.csv", "--currency", "USD")
    assert (status, shown in out) == (0, True)
    status, _, err = redirected("check", f"no {NAME}.csv")
    assert (status, shown in err) == (2, True)


@each_encoding
def test_json_is_ascii_and_loses_nothing(redirected):
    status, out, _ = redirected("check", f"{NAME}.csv", "--currency", "USD", "--json")
    assert status == 0 and out.isascii()
    assert NAME in json.dumps(json.loads(out), ensure_ascii=False)


def nodes_of(folder):
    for path in folder.rglob("*.py"):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_bytes())))


@each_encoding
def test_our_own_words_can_be_printed_from_python_too(encoding):
    nodes = list(nodes_of(PACKAGE / "reports"))
    docstrings = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    for _, node in nodes:
        if isinstance(node, ast.Constant) and node not in docstrings:
            str(node.value).encode(encoding)


def leaves_the_encoding_to_the_locale(call):
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    keywords = {keyword.arg for keyword in call.keywords}
    if "encoding" in keywords:
        return False
    if name in ("open", "fdopen"):
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        is_binary = any(getattr(value, "value", "") in ("rb", "wb", "ab", "xb") for value in values)
        return not is_binary and ast.unparse(call.func) not in ("gzip.open", "os.open")
    place = {"read_text": 0, "write_text": 1, "TextIOWrapper": 1}.get(name)
    return place is not None and len(call.args) <= place


def test_every_text_file_is_opened_with_a_stated_encoding():
    assert not [
        f"{path.name}:{node.lineno}"
        for path, node in nodes_of(PACKAGE)
        if isinstance(node, ast.Call) and leaves_the_encoding_to_the_locale(node)
    ]
