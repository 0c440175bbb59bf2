"""Every input in which compared runs differ."""

from collections.abc import Mapping

from flytrader.core.seals import digest, hashes_of
from flytrader.core.settings.rules import RULE_SETS
from flytrader.core.text import counted, to_json
from flytrader.reports.pages.parts import flattened
from flytrader.reports.render.blocks import Table
from flytrader.reports.render.units import as_text
from flytrader.reports.run_folder import Run

_GIVEN = {"weights": "given_weights", "scores": "given_scores", "checkpoint": "checkpoints/start/"}
_NO_INPUTS = ("start", "end", "resumable")  # the days traded stand in for those asked for
_MOST_RATES = 3
_LONGEST = 80
_UNKNOWN = "not recorded"
_CODE = "code of "


def _mark(hashed: str) -> str:
    return f"#{hashed[:8]}"


def _given(run: Run) -> dict[str, str]:
    """The files that it was given. The first runs were stored without hashes."""
    document, marks = run.document, {}
    for name, prefix in _GIVEN.items():
        known = dict.fromkeys(document.get("files", ())) | document.get("hashes", {})
        known |= document.get("given_hashes", {})
        known |= hashes_of(
            {path: one for path, one in run.files.items() if path.startswith(prefix)}
        )
        if hashes := [known[path] for path in sorted(known) if path.startswith(prefix)]:
            marks[name] = _mark(digest("".join(hashes).encode())) if all(hashes) else _UNKNOWN
    return marks


def _costs(costs: Mapping[str, object]) -> dict[str, object]:
    """A table by ticker is one input."""

    def by_ticker(rates: Mapping[str, float]) -> str:
        listed = sorted(rates.items())
        if len(listed) <= _MOST_RATES:
            return ", ".join(f"{ticker}: {as_text(rate)}" for ticker, rate in listed)
        return f"{counted(len(listed), 'rate')} {_mark(digest(to_json(listed).encode()))}"

    return {key: by_ticker(one) if isinstance(one, Mapping) else one for key, one in costs.items()}


def _tuning(run: Run) -> dict[str, object]:
    if "walk" not in run.document:
        return {}
    cells = run.rows("cells")
    grid = {
        key: [*dict.fromkeys(as_text(cell[key]) for cell in cells)]
        for key in run.document["varied"]
    }
    return {"grid": grid, "walk": run.document["walk"]}


def inputs_of(run: Run) -> dict[str, str]:
    document = run.document
    market, settings, summary = document["market"], document["settings"], document["summary"]
    named = {
        "study": document["kind"],
        "market": market["name"],
        "data": _mark(document["data_hash"]),
        "reading": market["load_options"],
        "benchmark": document["benchmark"],
        **{key: summary[key] for key in ("start", "end")},
        **{key: one for key, one in document["request"].items() if key not in _NO_INPUTS},
        **_given(run),
        **{_CODE + name: _mark(one) for name, one in document.get("code_hashes", {}).items()},
        **_tuning(run),
        "rules": document["rules"],
        "version": document["versions"],
    }
    inputs = flattened(named) | flattened(settings | {"costs": _costs(settings["costs"])})
    return {
        key: f"{text[: _LONGEST // 2]}... {_mark(digest(text.encode()))}"
        if len(text) > _LONGEST
        else text
        for key, text in inputs.items()
    }


def _implied_switches(run: Run) -> set[str]:
    """Those that the name of its rules already tells."""
    if (named := RULE_SETS.get(run.document["rules"])) is None:
        return set()
    switches = run.document["settings"]["rules"]
    return {f"rules.{name}" for name, on in vars(named).items() if switches.get(name) == on}


def differences_table(runs: Mapping[str, Run], benchmarks: list[str], alike: bool) -> Table:
    """`benchmarks` are their returns on shared days, and `alike` is whether the results are."""
    inputs = [inputs_of(run) for run in runs.values()]
    for chosen, benchmark in zip(inputs, benchmarks, strict=False):
        chosen["benchmark's return on shared days"] = benchmark

    def absent(run: Run, key: str) -> str:
        return _UNKNOWN if key.startswith(_CODE) and "code_hashes" not in run.document else "none"

    implied = set.intersection(*map(_implied_switches, runs.values()))
    rows = [
        (
            key,
            *(
                chosen.get(key, absent(run, key))
                for chosen, run in zip(inputs, runs.values(), strict=True)
            ),
        )
        for key in dict.fromkeys(key for chosen in inputs for key in chosen)
        if key not in implied
    ]
    rows = [row for row in rows if len(set(row[1:])) > 1 or row[1] == _UNKNOWN]
    caption = "Every other recorded input is the same."
    if any("#" in cell for row in rows for cell in row[1:]):
        caption += " A # marks a fingerprint: where it differs, so does the content."
    if not rows:
        caption = "No recorded input differs, and the results are the same."
    if not rows and not alike:
        caption = (
            "The results differ, so an input did that the runs do not record: your own code, a "
            "file that it reads, or random numbers that it draws."
        )
    return Table("What differs", caption, ("Input", *runs), rows, 1 + len(runs), wide=True)
