"""Answers `.ci/versions` from pyproject.toml, so that no version is written twice."""

import platform
import re
import sys
import tomllib
from importlib.metadata import metadata, version
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
REQUIREMENTS: list[str] = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["cluster"]


def newest_python() -> str:
    """A conda requirement for any Python up to the last that the installed Numba lists."""
    listed = re.findall(r"Python :: 3\.(\d+)", str(metadata("numba").get_all("Classifier")))
    return f"python<3.{max(map(int, listed)) + 1}.0a0"


def _release(number: str) -> str:
    return re.sub(r"(\.0)+$", "", number)


def installed(must_be_lowest: bool) -> str:
    """The versions here. A resolver passes over a bound that cannot be installed in silence."""
    found = [f"Python {platform.python_version()}"]
    for requirement in REQUIREMENTS:
        if not (parts := re.match(r"([\w.-]+)(?:\[\w+\])?>=([\d.]+)", requirement)):
            sys.exit(f"{requirement} has no lower bound.")
        name, bound = parts.groups()
        if must_be_lowest and _release(version(name)) != _release(bound):
            sys.exit(f"{requirement} is declared, but the lowest that installs is {version(name)}.")
        found.append(f"{name} {version(name)}")
    return ", ".join(found)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["oldest-python"]:
            print("python=" + PROJECT["requires-python"].removeprefix(">="))
        case ["newest-python"]:
            print(newest_python())
        case ["numba"]:
            print(next(each for each in REQUIREMENTS if each.startswith("numba>")))
        case ["installed", end]:
            print(installed(must_be_lowest=end == "lowest"))
        case other:
            sys.exit(f"Unknown question: {other}")
