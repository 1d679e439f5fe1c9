"""Each scaling against scikit-learn and NumPy, from the command and from Python."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import brier_score_loss
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import lvqkit


def reference(name, x):
    """The offset and the divisor of each feature."""
    standard, robust, ranges = StandardScaler().fit(x), RobustScaler().fit(x), MinMaxScaler().fit(x)
    return {
        "zscore": (standard.mean_, standard.scale_),
        "minmax": (ranges.data_min_, ranges.data_range_),
        "pareto": (standard.mean_, np.sqrt(standard.scale_)),
        "robust": (robust.center_, robust.scale_),
    }[name]


def scaling_of(file):
    scaling = json.loads(file)["scaling"]
    return scaling["offset"], scaling["scale"]


def learned(name, x, y, **more):
    return scaling_of(lvqkit.GLVQ(scale=name, max_iter=0).fit(x, y, **more)._model.to_json())


SCALES = ["zscore", "minmax", "pareto", "robust"]


@pytest.mark.parametrize("name", SCALES)
def test_the_command_scales_as_scikit_learn_does(lvq, wine, name):
    features = wine.iloc[:, :-1].astype(float)
    features = features.mask(np.random.default_rng(0).random(features.shape) < 0.1)
    features.assign(label=wine.iloc[:, -1]).to_csv("gaps.csv", index=False)
    result = lvq.json("train", "gaps.csv", "--scale", name, "-o", "m.json")
    np.testing.assert_allclose(scaling_of(Path("m.json").read_text()), reference(name, features), rtol=1e-12)
    predicted = [row["prediction"] for row in lvq.csv("predict", "m.json", "gaps.csv")]
    assert np.mean(predicted == wine.iloc[:, -1]) == pytest.approx(result["accuracy"]) and result["accuracy"] > 0.9


@pytest.mark.parametrize("rows", [2, 3, 4, 5, 6, 7, 50])
def test_the_quartiles_are_numpys_at_every_size(rows):
    x = np.random.default_rng(rows).normal(size=(rows, 3))
    np.testing.assert_allclose(learned("robust", x, np.arange(rows) % 2), reference("robust", x), rtol=1e-12)


@pytest.mark.parametrize("name", SCALES)
def test_a_weight_counts_as_that_many_rows(wine_xy, name):
    x, y = wine_xy[0].to_numpy(float), wine_xy[1]
    weights = np.random.default_rng(0).choice([0, 2, 3, 7], len(y))
    repeated = reference(name, np.repeat(x, weights, axis=0))
    np.testing.assert_allclose(learned(name, x, y, sample_weight=weights), repeated, rtol=1e-12)
    shares = np.full(len(y), 1 / len(y))
    np.testing.assert_allclose(learned(name, x, y, sample_weight=shares), reference(name, x), rtol=1e-12)


@pytest.mark.parametrize("usual", [0.0, 0.3])
def test_a_feature_without_a_quartile_range_gets_its_standard_deviation(usual):
    rare = np.where(np.arange(40) % 10 == 0, 1.0, usual)
    rare[1::2] *= 1 + 2**-52
    x = np.column_stack([rare, np.full(40, 5.0), np.arange(40.0)])
    offset, scale = learned("robust", x, np.arange(40) % 2)
    np.testing.assert_allclose([offset, scale], [[usual, 5, 19.5], [rare.std(), 1, 19.5]], rtol=1e-12)


def test_wild_cells_do_not_move_a_robust_scaling(wine_xy):
    x, y = wine_xy[0].to_numpy(float), wine_xy[1]
    wild = np.where(x >= np.quantile(x, 0.95, axis=0), 1e9, x)
    assert learned("robust", wild, y) == learned("robust", x, y)


def test_a_large_table_gets_nearly_its_quartiles():
    x = np.random.default_rng(0).normal(size=(60_000, 50))
    np.testing.assert_allclose(learned("robust", x, np.arange(len(x)) % 2), reference("robust", x), atol=0.03)


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize("name", ["pareto", "robust"])
def test_the_units_of_the_table_do_not_matter(wine_xy, name, unit, tune):
    x, y = StandardScaler().fit_transform(wine_xy[0]), wine_xy[1]
    assert lvqkit.GMLVQ(scale=name, tune=tune).fit(x * unit, y).score(x * unit, y) > 0.97


@pytest.mark.parametrize("kind", [lvqkit.GLVQ, lvqkit.GMLVQ, lvqkit.LVQ1])
def test_quartiles_that_nearly_touch_overflow_nothing(kind):
    y = np.arange(40) % 2
    narrow = np.where(np.arange(40) < 2, 1e100, np.arange(40) * 1e-200)
    x = np.column_stack([narrow, y])
    assert np.isfinite(kind(scale="robust").fit(x, y).predict_proba(x)).all()


@pytest.mark.parametrize("wild", [1e3, -1e6, 1e100])
@pytest.mark.parametrize(
    "estimator",
    [
        lvqkit.GLVQ(),
        lvqkit.GLVQ(cost="likelihood"),
        lvqkit.GRLVQ(),
        lvqkit.GMLVQ(),
        lvqkit.GMLVQ(prototypes_per_class=3),
        lvqkit.LGMLVQ(),
        lvqkit.LVQ1(),
    ],
    ids=repr,
)
def test_one_wild_cell_spoils_no_robust_model(wine_xy, estimator, wild):
    x, y = wine_xy
    spoiled = x.astype(float)
    spoiled.iloc[0, 0] = wild
    clean = clone(estimator).set_params(scale="robust").fit(x, y)
    with pytest.warns(UserWarning, match=f'some cells of "{x.columns[0]}" lie over 10 interquartile ranges'):
        model = clone(clean).fit(spoiled, y)
    assert model.score(x, y) >= clean.score(x, y) - 0.03
    assert brier_score_loss(y, model.predict_proba(x)) < brier_score_loss(y, clean.predict_proba(x)) + 0.03


@pytest.mark.filterwarnings("error")
def test_a_rare_class_far_from_the_others_is_not_taken_for_wild():
    y = np.repeat([0, 1, 2], [100, 100, 5])
    x = np.random.default_rng(0).normal(size=(len(y), 2)) + np.array([[0, 0], [0, 4], [1000, 0]])[y]
    model = lvqkit.GLVQ(scale="robust", max_iter=0).fit(x, y)
    np.testing.assert_allclose(model.prototypes_, [x[y == label].mean(axis=0) for label in range(3)], rtol=1e-9)


@pytest.mark.filterwarnings("error")
def test_a_rare_category_is_not_taken_for_wild():
    y = np.arange(1000) % 2
    x = np.column_stack([np.random.default_rng(0).normal(y), np.arange(1000) == 7])
    model = lvqkit.GLVQ(scale="robust", max_iter=0).fit(x, y)
    np.testing.assert_allclose(model.prototypes_[:, 1], [0, 1 / 500], atol=1e-12)


@pytest.mark.parametrize("period", [2, 4])
def test_the_sample_of_a_large_table_does_not_follow_a_pattern_in_its_rows(period):
    rows = np.arange(60_000)
    x = np.random.default_rng(0).normal(size=(len(rows), 50)) + (rows % period == 0)[:, None]
    np.testing.assert_allclose(learned("robust", x, rows % 2), reference("robust", x), atol=0.05)
