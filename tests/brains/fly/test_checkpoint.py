import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from flytrader import DataError, FlyBrain, FlytraderError
from flytrader.brains.fly.checkpoint import TENSORS, read_body_state
from flytrader.brains.fly.settings import FlySettings
from tests.brains.fly.plain import random_week
from tests.hand_made import without_hashes

NAMES = ["stock_brain", "market_brain"]


def live(brain, seed):
    """Trade five weeks, and return all that the brain said."""
    generator, said = np.random.default_rng(seed), []
    for _ in range(5):
        week = random_week(generator, 20, brain.inputs)
        said += [scores := brain.decide(week[0])[1], brain.view(scores[0])]
        brain.feel(*week, love=0.2)
    return said


@pytest.fixture
def folder(tmp_path):
    for name in NAMES:
        live(brain := FlyBrain(name=name, seed=7), 0)
        brain.save(tmp_path)
    return tmp_path


def rewrite(folder, change, name="stock_brain"):
    path = without_hashes(folder) / f"{name}.safetensors"
    tensors = load_file(path) | change
    save_file({key: values for key, values in tensors.items() if values is not None}, path)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "settings",
    [
        FlySettings(),
        FlySettings(cells=90, market_active=3, curves=3, gain_rate=0.1, active=9, mood_rate=0.3),
    ],
)
def test_save_load_and_continue_is_bit_identical(tmp_path, name, settings):
    brain = FlyBrain(settings, name, inputs=13, seed=7)
    live(brain, 0)
    brain.save(tmp_path)
    loaded = FlyBrain.load(tmp_path, name)
    np.testing.assert_equal(live(loaded, 1), live(brain, 1))
    np.testing.assert_equal(loaded.state(), brain.state())
    assert loaded.config() == brain.config()


def test_the_files_have_the_cards_names_and_shapes(folder):
    config = json.loads((folder / "config.json").read_text())
    assert config.keys() == {"format_version", "hashes", "seal", *NAMES}
    shared = {"T": 5, "sigma": 1.2, "lr": 0.01, "lam": 2, "fictive": 0.3, "homeo": 2e-4}
    shared |= {"w0": 1, "wmax": 3, "direct": 1}
    for name, neurons, cells in (("stock_brain", 110, 2000), ("market_brain", 50, 500)):
        tensors = load_file(folder / f"{name}.safetensors")
        shapes = [tensors[key].shape for key in ("pn_to_kc", "w_long", "w_short", "tuning_centers")]
        assert shapes == [(neurons, cells), (neurons + cells,), (neurons + cells,), (5,)]
        assert np.count_nonzero(tensors["pn_to_kc"]) == 7 * cells
        assert config[name].items() >= (shared | {"n_kc": cells, "k": cells // 20}).items()
        for key in ("pain_fast", "pain_slow", "baselines", "gain", "mood"):
            np.testing.assert_array_equal(config[name][key], tensors[key])


def test_a_state_brings_its_wiring_but_not_its_settings(folder):
    state, missing = read_body_state(folder, "stock_brain")
    brain = FlyBrain(FlySettings(learning_rate=0), seed=1)
    brain.restore(state)
    inputs, *result = random_week(np.random.default_rng(0), 10)
    np.testing.assert_equal(brain.decide(inputs), FlyBrain.load(folder).decide(inputs))
    brain.feel(inputs, *result)
    np.testing.assert_allclose(
        brain.state()["w_long"] - 1, (state["w_long"] - 1) * (1 - 2e-4), atol=1e-15
    )
    assert missing == ()


@pytest.mark.parametrize("layout", ["flat", "per brain", "none"])
@pytest.mark.parametrize("name", NAMES)
def test_files_with_only_what_the_card_documents_load_with_a_warning(folder, name, layout):
    whole = load_file(folder / f"{name}.safetensors")
    save_file(
        {key: whole[key].astype(np.float32) for key in TENSORS}, folder / f"{name}.safetensors"
    )
    card = {
        "lr": 0.02,
        "T": 5,
        "sigma": 1.2,
        "gain": 0.25,
        "baselines": [0.1, 0.2],
        "pain_fast": 0.3,
    }
    config = {"flat": card | {"n_kc": 2000, "k": 100}, "per brain": {name: card}}.get(layout)
    (folder / "config.json").unlink()
    if config:
        (folder / "config.json").write_text(json.dumps(config))
    missing = ("pain_slow",) if config else ("baselines", "gain", "pain_fast", "pain_slow")
    missing += ("mood",) if name == "market_brain" else ()
    assert read_body_state(folder, name)[1] == missing
    with pytest.warns(UserWarning, match=", ".join(missing)):
        brain = FlyBrain.load(folder, name)
    loaded = brain.config()
    assert (loaded["lr"], loaded["gain"]) == ((0.02, 0.25) if config else (0.01, 1e-4))
    assert (loaded["k"], loaded["curve_span"]) == (loaded["n_kc"] // 20, 2.4)
    np.testing.assert_allclose(brain.state()["w_long"], whole["w_long"], rtol=1e-7)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"w_long": np.ones(2109)}, r"w_long has shape \(2109,\), but this brain needs \(2110,\)"),
        ({"pn_to_kc": np.ones((2000, 110), np.float32)}, "pn_to_kc has shape"),
        ({"pn_to_kc": np.ones(7, np.float32)}, "neurons by cells"),
        ({"w_short": np.full(2110, np.nan)}, "w_short holds NaN"),
        ({"w_short": None}, "lacks w_short"),
        ({"gain": np.array([-1.0])}, "gain is negative"),
        ({"mood": np.array([0, -1.0])}, "mood is negative"),
        ({"baselines": np.zeros(3)}, "baselines must be 2 finite"),
        ({"tuning_centers": np.arange(5.0)}, "curve_span"),
    ],
)
def test_wrong_tensors_are_named(folder, change, words):
    rewrite(folder, change)
    with pytest.raises(DataError, match=words):
        FlyBrain.load(folder)


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("stock_brain.safetensors", lambda content: content[:-9], "is damaged"),
        ("stock_brain.safetensors", lambda content: b"", "is damaged"),
        ("config.json", lambda content: content[:40], "Cannot read"),
        ("config.json", lambda content: b"[1]", "JSON object"),
        ("config.json", lambda content: b'{"format_version": 2}', "format version 2"),
        ("config.json", lambda content: b'{"lr": "fast"}', "learning_rate cannot be"),
        ("config.json", lambda content: b'{"k": 2001}', "cannot be active"),
    ],
)
def test_damaged_files_are_named(folder, file, damage, words):
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(FlytraderError, match=words):
        FlyBrain.load(folder)


def test_a_folder_without_a_brain_is_named(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*stock_brain\.safetensors"):
        FlyBrain.load(tmp_path / "nowhere")


def test_a_refused_state_leaves_the_brain_as_it_was(folder):
    brain = FlyBrain.load(folder)
    before = brain.state()
    with pytest.raises(DataError, match="pain_slow"):
        brain.restore(FlyBrain(seed=3).state() | {"pain_slow": np.array([np.nan])})
    np.testing.assert_equal(brain.state(), before)
