"""What a new release of a library may break is in one place, and that release is not allowed."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INTERNALS = "core/compiled/internals/"
PRIVATE = {
    "numba": (
        ("core/compiled/compile.py", INTERNALS),
        r"numba\.(?!(types|extending|njit|__version__)\b).*"
        r"|.*\.(_cache|_compiler|overloads|entry_point|codegen|typingctx|targetctx)",
    ),
    "llvmlite": (("core/compiled/vectors.py", INTERNALS), r"llvmlite\b.*"),
    "yfinance": (("data/fetch/yahoo.py",), r"yfinance\b.*"),
}


def names_in(path):
    """The dotted names that a module imports or uses, and those that it gives to `getattr`."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield f"{getattr(node.value, 'id', '')}.{node.attr}"
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "getattr":
            yield f".{getattr(node.args[1], 'value', '')}"


@pytest.fixture(scope="module")
def names():
    package = ROOT / "flytrader"
    return {p.relative_to(package).as_posix(): set(names_in(p)) for p in package.rglob("*.py")}


@pytest.mark.parametrize("library", PRIVATE)
def test_one_place_touches_a_librarys_private_parts(names, library):
    places, pattern = PRIVATE[library]
    private = re.compile(pattern).fullmatch
    touching = [file for file, used in names.items() if any(map(private, used))]
    assert places[0] in touching
    assert [file for file in touching if not file.startswith(places)] == []


@pytest.mark.parametrize("library", PRIVATE)
def test_such_a_library_has_an_upper_bound(library):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert any(re.fullmatch(rf"{library}>=[\d.]+,<[\d.]+", each) for each in needed)
