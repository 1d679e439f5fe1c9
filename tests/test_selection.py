"""Which columns `select` keeps."""

import numpy as np
import pandas as pd
import pytest

import lvqkit

ROWS = 400
LABELS = np.arange(ROWS) % 2


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def copies(rng, values, count):
    return values[:, None] + rng.normal(0, 0.02, (len(values), count))


def table(**blocks):
    """Each block's columns are named after it, as `name.0`."""
    return pd.concat([pd.DataFrame(x).add_prefix(f"{name}.") for name, x in blocks.items()], axis=1)


def kept(lvq, frame, labels, count, *flags):
    """The block of each feature that is kept."""
    frame.assign(**{"class": labels}).to_csv("t.csv", index=False)
    return sorted(name.split(".")[0] for name in lvq.json("train", "t.csv", "--select", count, *flags)["selected"])


@pytest.mark.parametrize("model", ["gmlvq", "lgmlvq", "mln"])
@pytest.mark.parametrize("size", [3, 40])
def test_one_of_a_block_is_kept_and_no_more(lvq, rng, model, size):
    """By relevance, all of a small block would be kept and none of a large one."""
    strong, weak = rng.normal(3 * LABELS), rng.normal(1.2 * LABELS[:, None], size=(ROWS, 8))
    frame = table(weak=weak, strong=copies(rng, strong, size))
    assert kept(lvq, frame, LABELS, 4, "--model", model) == ["strong", "weak", "weak", "weak"]


@pytest.mark.parametrize("model", ["gmlvq", "grlvq", "lgmlvq", "lgrlvq", "mln"])
def test_each_signal_gets_one_place_and_a_block_of_noise_none(lvq, rng, model):
    first, second = rng.normal(2 * LABELS, size=(2, ROWS))
    noise = copies(rng, rng.normal(size=ROWS), 12)
    frame = table(noise=noise, first=np.c_[first, first], second=copies(rng, second, 12), constant=np.ones(ROWS))
    frame = frame.mask(rng.random(frame.shape) < 0.02)
    assert kept(lvq, frame, LABELS, 2, "--model", model) == ["first", "second"]


@pytest.mark.parametrize("flags", ["--prototypes 2", "--model lgmlvq"])
def test_features_that_matter_only_as_a_product(lvq, rng, flags):
    corners = rng.choice([-4, 4], (2, ROWS))
    x, y = rng.normal(corners)
    frame = table(noise=rng.normal(size=(ROWS, 3)), x=copies(rng, x, 3), y=copies(rng, y, 2))
    assert kept(lvq, frame, corners[0] == corners[1], 2, *flags.split()) == ["x", "y"]


@pytest.mark.parametrize("flags", ["--prototypes 6", "--model lgmlvq"])
def test_features_that_matter_only_as_a_radius(lvq, rng, flags):
    radius, angle = rng.normal(1 + 3 * LABELS, 0.2), rng.uniform(0, 2 * np.pi, ROWS)
    frame = table(noise=rng.normal(size=(ROWS, 3)), x=copies(rng, radius * np.cos(angle), 3), y=radius * np.sin(angle))
    assert kept(lvq, frame, LABELS, 2, *flags.split()) == ["x", "y"]


def test_a_pair_is_kept_of_which_one_cancels_the_noise_of_the_other(lvq, rng):
    """Alone, each of the pair says less than any of the weak features."""
    drift, weak = rng.normal(0, 4, ROWS), rng.normal(0.5 * LABELS[:, None], size=(ROWS, 15))
    frame = table(weak=weak, reading=drift + rng.normal(LABELS, 0.1), blank=drift)
    assert kept(lvq, frame, LABELS, 2) == ["blank", "reading"]


def test_a_text_column_and_its_copy_take_one_place(lvq, rng):
    site, level = rng.integers(0, 4, ROWS), rng.normal(size=ROWS)
    names = np.array(list("pqrs"))[site]
    frame = table(site=np.c_[names, names], noise=rng.normal(size=(ROWS, 3)), level=level)
    assert kept(lvq, frame, level + 2 * (site % 2) > 1, 2) == ["level", *["site"] * 4]


@pytest.mark.parametrize("rows", [400, 6000])
def test_rows_count_by_their_weight(rng, rows):
    """In most rows the second feature is a copy of the first, but those hardly count. The larger table is sampled."""
    labels, is_heavy = np.arange(rows) % 2, np.arange(rows) % 40 < 6
    x = rng.normal(np.outer(labels, [2, 2, 1]))
    x[~is_heavy, :2] = rng.normal(0, 1, (rows, 1))[~is_heavy] + 2 * labels[~is_heavy, None]
    x[:, 2] = rng.normal(np.where(is_heavy, 0, 2 * labels))
    model = lvqkit.GMLVQ(select=2).fit(x, labels, sample_weight=np.where(is_heavy, 1, 1e-4))
    assert np.array_equal(model.predict_proba(x), model.predict_proba(x * [1, 1, 0]))
