"""Regularised matrix LVQ, and the choice between it and the other models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import golden
import lvqkit

PRESETS = ["simple", "spectral", "warped", "clustered", "detailed", "neighbours"]


def saved(x, y, name="t.csv"):
    pd.DataFrame(x).add_prefix("f").assign(label=y).to_csv(name, index=False)
    return name


def uneven(rows, seed):
    """Two normal classes of which one has a fifth of the rows, so that the biases matter."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.2).astype(int)
    return rng.normal(size=(rows, 5)) + np.outer(y, [1.2, 0.8, 0, 0, 0]), y


@pytest.mark.parametrize("preset", ["simple", "detailed"])
def test_the_probabilities_follow_from_the_file_by_the_formulas_of_the_manual(lvq, preset):
    x, y = uneven(100, 0)
    lvq.run("train", saved(x, y), "--preset", preset, "--transform", "none", "-o", "m.json")
    file = json.loads(Path("m.json").read_text())
    file |= {key: golden.exact(file[key]) for key in ("prototypes", "diagonals", "omega", "warp_slopes") if key in file}
    scaled = (x[:5] - file["scaling"]["offset"]) / file["scaling"]["scale"]
    d = np.array([[golden.distance(file, row, k) for k in range(len(file["biases"]))] for row in scaled], float)
    scores = np.exp(file["biases"]) * (1 + d / file["tail"]) ** (-file["sharpness"] * (file["tail"] + 1))
    sums = (scores @ (np.c_[file["prototype_classes"]] == file["classes"])) ** (1 / file["temperature"])
    found = pd.DataFrame(lvq.csv("predict", "m.json", "t.csv", "--proba")).filter(like="p_").astype(float)[:5]
    np.testing.assert_allclose(found, sums / sums.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("seed", range(2))
def test_it_is_nearly_as_good_as_the_true_model_of_normal_classes(seed):
    x, y = uneven(5400, seed)
    ours, peer = (model.fit(x[:400], y[:400]) for model in (lvqkit.RMLVQ(), LogisticRegression()))
    assert log_loss(y[400:], ours.predict_proba(x[400:])) < log_loss(y[400:], peer.predict_proba(x[400:])) + 0.02


@pytest.mark.parametrize("flags", ["--model rmlvq", "--tune"])
def test_it_finds_a_ring_and_says_what_it_chose(lvq, flags):
    x, y = make_circles(600, noise=0.08, factor=0.5, random_state=0)
    saved(x[300:], y[300:], "new.csv")
    trained = lvq.json("train", saved(x[:300], y[:300]), *flags.split(), "--test", "new.csv", "-o", "m.json")
    assert trained["test_accuracy"] > 0.97 and trained["temperature"] > 0
    text = lvq.run("show", "m.json").stdout
    assert all(f"{name} {value}" in text for name, value in trained["tuned"].items() if value)
    assert "from unseen rows" in text


def test_tuning_obeys_a_given_model_and_otherwise_takes_the_smallest_of_equals(lvq):
    y = np.arange(120) % 2
    table = saved(np.random.default_rng(0).normal(size=(120, 8)) + 6 * y[:, None], y)
    assert lvq.json("train", table, "--tune")["tuned"] == {"model": "rmlvq", "preset": "simple"} | dict.fromkeys(
        ["prototypes", "steepness", "penalty"]
    )
    for model in ("gmlvq", "grlvq", "rmlvq"):
        assert lvq.json("train", table, "--tune", "--model", model)["model"] == model
    # Only the models with a margin cost have a steepness.
    assert lvq.json("train", table, "--tune", "--steepness", 5)["model"] == "gmlvq"


def test_what_it_chose_gives_the_same_model_again(wine_xy):
    chosen = lvqkit.RMLVQ().fit(*wine_xy)
    np.testing.assert_array_equal(lvqkit.RMLVQ(**chosen.tuned_).fit(*wine_xy).prototypes_, chosen.prototypes_)


@pytest.mark.parametrize("preset", PRESETS)
def test_prototypes_look_like_rows_and_relevances_sum_to_one(preset):
    x, y = make_classification(200, 12, n_informative=4, flip_y=0.2, random_state=0)
    x = 50 * np.exp(x / 2)
    model = lvqkit.RMLVQ(preset=preset).fit(x, y)
    # The log scale shows a prototype that is too small as clearly as one that is too large.
    logarithms, slack = np.log(x), 0.2 * np.log(x).std(axis=0)
    assert (np.log(model.prototypes_) < logarithms.max(axis=0) + slack).all()
    assert (np.log(model.prototypes_) > logarithms.min(axis=0) - slack).all()
    assert model.relevances_.sum() == pytest.approx(1) and model.relevances_.min() >= 0


def test_a_warp_is_steepest_at_a_threshold_and_is_shown_in_the_tables_units(lvq):
    rng = np.random.default_rng(0)
    x = rng.uniform(100, 900, (1500, 2))
    y = rng.random(1500) < np.where(x[:, 0] > 650, 0.85, 0.15)
    lvq.run("train", saved(x, y), "--preset", "warped", "-o", "m.json")
    warp = lvq.json("show", "m.json")["warps"]["f0"]
    np.testing.assert_allclose(warp["knots"], np.arange(200, 900, 100), atol=40)
    assert np.argmax(warp["slopes"]) == np.searchsorted(warp["knots"], 650)
    assert lvqkit.load("m.json").warps_["f0"] == warp
    assert f"{max(warp['slopes']):.2f}" in lvq.run("show", "m.json").stdout.split("Warps")[1]


def test_the_winner_is_the_prototype_that_decides_even_if_another_is_nearer():
    x, y = uneven(300, 1)
    model = lvqkit.RMLVQ(preset="warped").fit(x, y)
    explanations = [model.explain(x, row) for row in range(40)]
    leads = np.array([found["rival"]["distance"] - found["winner"]["distance"] for found in explanations])
    np.testing.assert_allclose([sum(found["contributions"].values()) for found in explanations], leads, atol=1e-9)
    assert leads.min() < 0 < min(leads + [found["head_start"] for found in explanations])
    assert json.loads(model._model.to_json())["training"]["wins"] == np.bincount(model.predict(x)).tolist()
    for found in filter(None, (explanation["counterfactual"] for explanation in explanations)):
        assert model.predict([list(found["values"].values())]) == found["class"]


def test_a_row_far_from_every_prototype_is_not_a_sure_one():
    y = np.arange(200) % 2
    x = np.random.default_rng(0).normal(size=(200, 3)) + 3 * y[:, None]
    model = lvqkit.RMLVQ(preset="simple", preprocess="none").fit(x, y)
    with pytest.warns(UserWarning, match="cannot be trusted"):
        usual, far = model.predict_proba([[3, 3, 3], [3000, 3000, 3000]])[:, 1]
    assert usual > 0.99 and 0.1 < far < 0.9


def test_a_weight_counts_as_so_many_rows():
    x, y = uneven(120, 2)
    weights = np.arange(120) % 3
    weighted = lvqkit.RMLVQ(preset="simple").fit(x, y, weights)
    repeated = lvqkit.RMLVQ(preset="simple").fit(x.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba(x), repeated.predict_proba(x), atol=0.01)
    balanced = lvqkit.RMLVQ(class_weight="balanced").fit(x, y)
    assert balanced.predict(x).mean() > 1.5 * lvqkit.RMLVQ().fit(x, y).predict(x).mean()


def test_the_commands_that_take_a_model_take_this_one(lvq):
    x, y = uneven(1200, 3)
    saved(x[400:800], y[400:800], "held.csv"), saved(x[800:], y[800:], "new.csv")
    lvq.run("train", saved(x[:400], y[:400]), "--preset", "detailed", "-o", "m.json", "--report", "r.html")
    assert "all prototypes share" in Path("r.html").read_text(encoding="utf-8")
    weak, strong = lvq.json("stability", "m.json", "new.csv", "--p", "0.01,0.5", "--draws", 50)["results"]
    assert weak["stability"]["mean"] > strong["stability"]["mean"]
    assert min(weak["error_detection"][score]["auroc"] for score in ("margin", "probability")) > 0.6
    lvq.run("calibrate", "m.json", "held.csv", "--coverage", 0.9, "--max-error", 0.1, "-o", "careful.json")
    scores = lvq.json("evaluate", "careful.json", "new.csv")
    assert scores["set_coverage"] == pytest.approx(0.9, abs=0.07) and scores["accepted_accuracy"] > scores["accuracy"]
    assert lvq.json("train", "held.csv", "--model", "rmlvq", "--select", 2)["selected"] == ["f0", "f1"]
    assert all(
        fold["tuned"]["preset"] in PRESETS for fold in lvq.json("validate", "t.csv", "--model", "rmlvq")["per_fold"]
    )


@pytest.mark.parametrize("flags", ["--init random", "--impute none", "--cost margin", "--steepness 3", "--penalty 0.1"])
def test_a_setting_that_does_not_go_with_priors_is_refused_by_name(lvq, flags):
    assert flags.split()[0] in lvq.error("train", "builtin:iris", "--model", "rmlvq", *flags.split())


@pytest.mark.parametrize("transform", ["softlog", "asinh"])
def test_a_prototype_shows_the_share_of_a_category(transform):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    x = np.c_[rng.random(400) < np.where(y, 0.7, 0.1), rng.lognormal(y)]
    shares = lvqkit.RMLVQ(preset="simple", preprocess=transform).fit(x, y).prototypes_[:, 0]
    np.testing.assert_allclose(shares, [x[y == label, 0].mean() for label in (0, 1)], atol=0.005)


def test_a_table_too_small_to_tune_is_not_blamed_for_what_a_fold_lacks(lvq):
    Path("t.csv").write_text("x,patient,label\n" + "".join(f"{row},p{row // 9},{row // 9}\n" for row in range(18)))
    message = lvq.error("train", "t.csv", "--tune", "--group", "patient")
    assert "too small for --tune" in message and "leave out --tune" in message
