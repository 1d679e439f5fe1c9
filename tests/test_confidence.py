"""A model is as sure as it has earned on unseen rows, and no surer."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import lvqkit
from conftest import ESTIMATORS


def mean_confidence(model, rows):
    return model.predict_proba(rows).max(axis=1).mean()


@pytest.mark.parametrize(
    "model",
    [
        *(kind() for kind in ESTIMATORS),
        lvqkit.GMLVQ(cost="likelihood", prototypes_per_class=2),
        lvqkit.GMLVQ(select=5),
        lvqkit.RMLVQ(select=5),
        lvqkit.GMLVQ(tune=True, prototypes_per_class=1, max_iter=30),
        lvqkit.RMLVQ(tune=True),
    ],
    ids=repr,
)
def test_on_random_labels_the_confidence_is_that_of_chance(model):
    """New rows are right half of the time. One table can fit its labels by luck, so several are averaged."""
    confidences = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(360, 80)), rng.integers(2, size=60)
        confidences.append(mean_confidence(model.fit(x[:60], y), x[60:]))
    assert np.mean(confidences) < 0.58


def test_the_training_rows_alone_would_make_a_model_too_sure():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(360, 80)), rng.integers(2, size=60)
    quick, honest = (lvqkit.GMLVQ(temperature_from=rows).fit(x[:60], y) for rows in ("training", "unseen"))
    assert mean_confidence(quick, x[60:]) > 0.7
    np.testing.assert_array_equal(quick.predict(x), honest.predict(x))


@pytest.mark.parametrize("kind", [lvqkit.GMLVQ, lvqkit.RMLVQ])
def test_near_copies_within_a_group_earn_no_confidence(kind):
    rng, patients = np.random.default_rng(0), np.arange(240) // 4
    x, y = rng.normal(size=(60, 60))[patients] + rng.normal(0, 0.05, (240, 60)), patients % 2
    new = rng.normal(size=(300, 60))
    by_patient, by_row = (mean_confidence(kind().fit(x, y, groups=g), new) for g in (patients, None))
    assert by_patient < 0.6 and by_row > 0.75


@pytest.mark.parametrize("kind", [lvqkit.GMLVQ, lvqkit.RMLVQ])
def test_a_few_heavy_rows_earn_no_confidence(kind):
    confidences = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, y, weights = rng.normal(size=(300, 20)), rng.integers(2, size=100), rng.lognormal(0, 1.5, 100)
        confidences.append(mean_confidence(kind().fit(x[:100], y, sample_weight=weights), x[100:]))
    assert np.mean(confidences) < 0.54


def test_even_probabilities_come_with_a_notice(lvq):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 5))).add_prefix("m")
    # Each row is there once in either class, so nothing can be learned.
    pd.concat([table.assign(label="a"), table.assign(label="b")]).to_csv("noise.csv", index=False)
    assert "no better than luck" in lvq.run("train", "noise.csv").stderr
    assert "no better than luck" not in lvq.run("train", "builtin:iris").stderr


@pytest.mark.parametrize("model", [lvqkit.GMLVQ(), lvqkit.RMLVQ(), lvqkit.RMLVQ(tune=True)], ids=repr)
@pytest.mark.parametrize(("rows", "slopes"), [(300, [2, -1.5, 1]), (2000, [2, -1.5, 1]), (500, [3]), (400, [90, 0, 0])])
def test_the_repeats_of_a_few_categories_count_as_cases(model, rows, slopes):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(rows, len(slopes)))
    chances = expit((x - 0.5) @ slopes)
    fitted = model.fit(x, rng.random(rows) < chances)
    assert np.abs(fitted.predict_proba(x)[:, 1] - chances).mean() < 0.08


def test_copies_of_measured_rows_earn_no_confidence():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(340, 30)), rng.integers(2, size=40)
    once, often = (lvqkit.GMLVQ(steepness=4).fit(np.tile(x[:40], (n, 1)), np.tile(y, n)) for n in (1, 5))
    assert mean_confidence(often, x[40:]) == pytest.approx(mean_confidence(once, x[40:]), abs=0.05)


def test_a_start_that_was_sure_of_other_labels_passes_no_confidence_on(lvq):
    rng, y = np.random.default_rng(0), np.arange(380) % 2
    table = pd.DataFrame(rng.normal(size=(380, 40)) + 2 * np.outer(y, np.arange(40) < 3)).add_prefix("m")
    table[:80].assign(label=y[:80]).to_csv("true.csv", index=False)
    table[:80].assign(label=np.arange(80) // 2 % 2).to_csv("other.csv", index=False)
    lvq.run("train", "true.csv", "--model", "rmlvq", "-o", "start.json")
    lvq.run("train", "other.csv", "--init", "start.json", "-o", "m.json")
    assert mean_confidence(lvqkit.load("start.json"), table[80:]) > 0.85
    assert mean_confidence(lvqkit.load("m.json"), table[80:]) < 0.6


@pytest.mark.parametrize("kind", ["gmlvq", "rmlvq"])
def test_thresholds_from_folds_hold_whether_or_not_the_probabilities_were_made_even(lvq, kind):
    factors, y = [], np.arange(1200) % 2
    for seed in range(12):
        x = np.random.default_rng(seed).normal(size=(1200, 10)) + 0.45 * np.eye(2, 10)[y]
        table = pd.DataFrame(x).add_prefix("m").assign(label=y)
        table[:200].to_csv("t.csv", index=False)
        table[200:].to_csv("new.csv", index=False)
        lvq.run("train", "t.csv", "--model", kind, "--coverage", 0.9, "-o", "m.json")
        assert 0.78 < lvq.json("evaluate", "m.json", "new.csv")["set_coverage"] < 0.99
        factors.append(float(json.loads(Path("m.json").read_text())["training"]["settings"]["temperature_factor"]))
    assert min(factors) < 10 and max(factors) > 1000
