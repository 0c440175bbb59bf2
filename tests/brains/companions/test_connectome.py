"""The MaleCNS cases use small files in the official layout, not the release itself."""

import numpy as np
import pandas as pd
import pytest
from pyarrow import feather

from flytrader.brains.companions.connectome import read_mushroom_body, read_whole_brain
from flytrader.core.errors import DataError

BIG = 720575940603464672  # neighbours of this id are the same float
WEIGHTS = "connectome-weights-male-cns-v1.0-minconf-0.5.feather"
ANNOTATIONS = "body-annotations-male-cns-v1.0-minconf-0.5.feather"


def listed(edges):
    return np.column_stack((edges.pre, edges.post, edges.synapses)).tolist()


def written(tmp_path, text):
    (tmp_path / "edges.csv").write_text(text)
    return tmp_path / "edges.csv"


@pytest.fixture
def malecns(tmp_path):
    bodies = [
        (30, "ALPN", "R", "Traced"),
        (4, "ALPN", "R", "Traced"),
        (5, "ALPN", "L", "Traced"),
        (100, "Kenyon_Cell", "R", "Traced"),
        (101, "Kenyon_Cell", "R", "Traced"),
        (102, "Kenyon_Cell", "L", "Traced"),
        (200, None, None, "Traced"),
        (300, None, "M", None),
    ]
    edges = [(30, 100, 7), (4, 100, 1), (4, 101, 6), (5, 100, 9), (5, 102, 2), (100, 101, 4)]
    edges += [(100, 200, 5), (300, 100, 50), (999, 101, 50), (4, 1, 50)]
    annotations = pd.DataFrame(bodies, columns=["bodyId", "class", "somaSide", "status"])
    annotations = annotations.astype({"status": "category"}).assign(somaLocation=[[1, 2, 3]] * 8)
    feather.write_feather(annotations, tmp_path / ANNOTATIONS)
    weights = pd.DataFrame(edges, columns=["body_pre", "body_post", "weight"])
    feather.write_feather(weights, tmp_path / WEIGHTS, chunksize=3)
    return tmp_path


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kind", ["root_id", "pt_root_id"])
def test_ids_keep_every_digit_and_repeated_pairs_add_up(tmp_path, suffix, kind):
    rows = [(BIG + 1, 9, 2), (BIG, 9, 1), (10, BIG, 4), (BIG + 1, 9, 3), (10, 10, 0)]
    path = tmp_path / f"edges.{suffix}"
    frame = pd.DataFrame(rows, columns=[f"pre_{kind}", f"post_{kind}", "syn_count"])
    getattr(frame, f"to_{suffix}")(path, **{"index": False} if suffix == "csv" else {})
    assert listed(read_whole_brain(path)) == [[2, 0, 1], [3, 0, 5], [1, 2, 4]]
    assert listed(read_whole_brain(path, min_synapses=5)) == [[1, 0, 5]]
    assert listed(read_whole_brain(path, best_connected=3)) == [[1, 0, 1], [2, 0, 5]]


def test_cells_may_have_names_and_edges_no_counts(tmp_path):
    edges = read_mushroom_body(written(tmp_path, "pre,post\nDM1,KCb\nDA2,KCb\nDM1,KCa\n"))
    assert (listed(edges), edges.shape) == ([[1, 0, 1], [0, 1, 1], [1, 1, 1]], (2, 2))


def test_a_changed_file_is_read_again(tmp_path):
    assert len(read_whole_brain(written(tmp_path, "pre,post\n1,2\n")).pre) == 1
    assert len(read_whole_brain(written(tmp_path, "pre,post\n1,2\n2,1\n")).pre) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pre,post,synapses\n1,2,3\n1,3,-1\n", "line 3: -1 is no count"),
        ("pre,post,synapses\n1,2,0.5\n", "0.5 is no count"),
        ("pre,post,synapses\n1,2,\n", "nan is no count"),
        ("pre,post,synapses\n1,2,0\n", "no edge of 1 or more"),
        ("pre,post,synapses\n1,,4\n", "has no post"),
        ("pre,synapses\n1,2\n", "no column for post"),
        ("pre,post\n1,2\n2,3\n", "both send and receive"),
    ],
)
def test_a_bad_edge_list_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read_mushroom_body(written(tmp_path, text))


@pytest.mark.parametrize("name", ["absent.csv", "absent.feather"])
def test_a_missing_file_is_refused(tmp_path, name):
    with pytest.raises(DataError, match="Cannot read the connectome"):
        read_whole_brain(tmp_path / name)


def test_malecns_gives_one_side_of_the_mushroom_body(malecns):
    assert listed(read_mushroom_body(malecns)) == [[0, 0, 1], [1, 0, 7], [0, 1, 6]]
    assert listed(read_mushroom_body(malecns, min_synapses=7)) == [[0, 0, 7]]
    left = read_mushroom_body(malecns / WEIGHTS, "left")
    assert (left.name, listed(left)) == ("MaleCNS (left)", [[0, 0, 2]])


def test_malecns_gives_the_strong_edges_among_traced_neurons(malecns):
    assert listed(read_whole_brain(malecns)) == [[1, 3, 9], [2, 3, 7], [0, 4, 6], [3, 5, 5]]
    assert len(read_whole_brain(malecns, min_synapses=1).pre) == 7


def test_the_smaller_table_of_weights_is_preferred(malecns):
    (malecns / WEIGHTS).rename(malecns / WEIGHTS.replace(".feather", "-traced-only.feather"))
    (malecns / WEIGHTS).write_text("never opened")
    assert len(read_whole_brain(malecns).pre) == 4


def test_renamed_weights_are_told_from_an_edge_list_beside_them(malecns):
    assert read_whole_brain((malecns / WEIGHTS).rename(malecns / "w.feather")).name == "MaleCNS"
    path = malecns / "own.feather"
    pd.DataFrame({"pre": [1, 2], "post": [2, 2]}).to_feather(path)
    with pytest.raises(DataError, match=r"is a Feather file\. Save it as Parquet"):
        read_whole_brain(path)


def test_incomplete_malecns_files_are_refused(malecns, monkeypatch):
    with pytest.raises(DataError, match="has no column body_pre"):
        read_whole_brain(malecns / ANNOTATIONS)
    (malecns / WEIGHTS).write_bytes((malecns / WEIGHTS).read_bytes()[:-40])
    with pytest.raises(DataError, match="Download it again"):
        read_whole_brain(malecns)
    (malecns / ANNOTATIONS).unlink()
    with pytest.raises(DataError, match="has no body-annotations"):
        read_whole_brain(malecns)
    monkeypatch.chdir(malecns)
    with pytest.raises(DataError, match=f"{malecns.name} has no body-annotations"):
        read_whole_brain(WEIGHTS)


def test_real_edge_lists_have_their_published_sizes(shared):
    larva = read_whole_brain(shared / "connectomes/graph.parquet")
    assert (larva.shape, len(larva.pre), larva.synapses.sum()) == ((2952, 2952), 110_677, 352_611)
    body = read_mushroom_body(shared / "connectomes/pn_kc.csv")
    assert (body.shape, len(body.pre), body.synapses.sum()) == ((114, 2328), 9841, 135_797)
