"""Cross-validation, tuning and selection: estimates that do not flatter."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from conftest import embedded


def save(x, labels, **more):
    pd.DataFrame(x).add_prefix("f").assign(**more, **{"class": labels}).to_csv("t.csv", index=False)
    return "t.csv"


def two_of_twenty(rows=300):
    x = np.random.default_rng(1).standard_normal((rows, 20))
    return save(x, np.where(x[:, 3] + x[:, 11] > 0, "a", "b"))


def test_noise_stays_at_chance_under_tuning_and_selection(lvq):
    rng = np.random.default_rng(0)
    save(rng.standard_normal((60, 2000)).round(3), rng.permutation(["a", "b"] * 30))
    result = lvq.json("validate", "t.csv", "--tune", "--select", 10)
    assert 0.3 < result["accuracy"]["mean"] < 0.66 and result["accuracy"]["low"] < 0.5
    assert sum(result["selected"].values()) == pytest.approx(10)
    assert lvq.json("train", "t.csv", "--select", 10)["accuracy"] > 0.9, "selection on all rows would flatter"


def test_groups_remove_the_score_of_near_copies(lvq):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 30)).repeat(5, 0) + 0.01 * rng.standard_normal((200, 30))
    save(x, np.repeat(rng.permutation(["a", "b"] * 20), 5), patient=np.arange(200) // 5)
    leaking = lvq.run("validate", "t.csv", "--json")
    assert json.loads(leaking.stdout)["accuracy"]["mean"] > 0.85 and "--group" in leaking.stderr
    honest = lvq.json("validate", "t.csv", "--group", "patient", "--repeats", 3, "--predictions", "p.csv")
    assert honest["accuracy"]["mean"] < 0.65
    assert honest["accuracy"]["high"] - honest["accuracy"]["low"] > 0.18, "the interval is over 40 groups, not 600 rows"
    predicted = pd.read_csv("p.csv")
    assert predicted.groupby(["repeat", (predicted.row - 1) // 5]).fold.nunique().eq(1).all()
    assert len(lvq.json("validate", "t.csv", "--group", "patient", "--leave-one-out")["per_fold"]) == 40


@pytest.mark.parametrize("name", ["wine", "wdbc"])
def test_scores_agree_with_scikit_learn_in_each_fold(lvq, name):
    embedded(name).iloc[:, [0, 1, -1]].round(0).to_csv("rough.csv", index=False)
    more = ["--specificity", 0.9] if name == "wdbc" else []
    result = lvq.json("validate", "rough.csv", "--repeats", 2, "--predictions", "p.csv", *more)
    predicted, expected = pd.read_csv("p.csv", float_precision="round_trip"), []
    for _, fold in predicted.groupby(["repeat", "fold"]):
        proba = fold.filter(like="p_").to_numpy()
        assert len(np.unique(proba, axis=0)) < len(proba), "the ROC has ties"
        scores = {
            "accuracy": metrics.accuracy_score(fold.label, fold.prediction),
            "balanced_accuracy": metrics.balanced_accuracy_score(fold.label, fold.prediction),
            "auc": metrics.roc_auc_score(fold.label, proba[:, 1] if more else proba, multi_class="ovr"),
            "log_loss": metrics.log_loss(fold.label, proba),
            "brier": metrics.brier_score_loss(fold.label, proba),
        }
        if more:
            fpr, tpr, _ = metrics.roc_curve(fold.label == "malignant", proba[:, 1], drop_intermediate=False)
            scores["sensitivity_at_specificity"] = tpr[fpr <= 0.1 + 1e-12].max()
        expected.append(scores)
    for score, values in pd.DataFrame(expected).items():
        assert [result[score]["mean"], result[score]["sd"]] == pytest.approx([values.mean(), values.std()], abs=1e-12)
        if score != "sensitivity_at_specificity":
            assert [fold[score] for fold in result["per_fold"]] == pytest.approx(list(values), abs=1e-12)
            assert result[score]["low"] <= result[score]["mean"] <= result[score]["high"]
    assert result["confusion"] == metrics.confusion_matrix(predicted.label, predicted.prediction).tolist()


@pytest.mark.parametrize("scored", ["ab", "abc"])
def test_scores_of_probabilities_honour_weights_and_stay_finite(lvq, scored):
    """The model knows a and b. The last rows lie on the wrong side, and c has no probability at all."""
    rng = np.random.default_rng(0)
    save(rng.standard_normal((60, 2)) + 3 * (np.arange(60) % 2)[:, None], list("ab" * 30), w=1)
    lvq.run("train", "t.csv", "--weight", "w", "--cost", "likelihood", "-o", "m.json")
    x, labels, weights = rng.normal(1.5, 2, (60, 2)), np.resize(list(scored), 60), rng.integers(0, 5, 60)
    x[-6:], weights[-6:] = np.where(labels[-6:] == "a", 1e4, -1e4)[:, None], 1
    result = lvq.json("evaluate", "m.json", save(x, labels, w=weights), "--weight", "w")
    predicted = pd.DataFrame(lvq.csv("predict", "m.json", "t.csv", "--proba"))
    proba = predicted.reindex(columns=[f"p_{name}" for name in scored], fill_value=0).to_numpy(float)
    assert proba[np.arange(60), np.searchsorted(list(scored), labels)].min() < 1e-16, "the floor is reached"
    for key, score in {"log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}.items():
        assert result[key] == pytest.approx(score(labels, proba, sample_weight=weights), rel=1e-9)
        assert result["intervals"][key][0] < result[key] < result["intervals"][key][1]
    text = lvq.run("evaluate", "m.json", "t.csv", "--weight", "w").stdout
    assert re.search(rf"log loss +{result['log_loss']:.3f} .*\nBrier score +{result['brier']:.3f} ", text)


def test_folds_are_stratified_and_depend_only_on_the_data_and_the_seed(lvq):
    def folds(*flags):
        lvq.run("validate", "builtin:wine", "--predictions", "p.csv", *flags)
        return pd.read_csv("p.csv")

    first = folds("--threads", 1)
    counts = pd.crosstab(first.fold, first.label)
    assert (counts.max() - counts.min()).max() == 1
    assert first.equals(folds("--threads", 2)) and first.fold.equals(folds("--model", "lvq1").fold)
    assert not first.fold.equals(folds("--seed", 1).fold)
    assert folds("--holdout", 0.25, "--repeats", 3).groupby("repeat").size().between(43, 46).all()


def test_two_features_of_twenty_lead_and_are_kept(lvq):
    result = lvq.json("validate", two_of_twenty(), "--permutations", 19)
    assert set(np.argsort(result["relevances"]["mean"])[-2:]) == {3, 11}
    assert result["p_value"] == 1 / 20
    assert {name for name, share in lvq.json("validate", "t.csv", "--select", 2)["selected"].items() if share} == {
        "f3",
        "f11",
    }

    lvq.run("train", "t.csv", "--select", 2, "-o", "m.json")
    pd.read_csv("t.csv")[["f11", "f3", "class"]].to_csv("panel.csv", index=False)
    assert lvq.json("evaluate", "m.json", "panel.csv")["accuracy"] > 0.97
    assert lvq.json("train", "t.csv", "--init", "m.json", "--epochs", 1)["features"] == 2


def test_the_p_value_of_noise_is_not_small(lvq):
    rng = np.random.default_rng(2)
    save(rng.standard_normal((40, 3)), ["a", "b"] * 20)
    assert lvq.json("validate", "t.csv", "--permutations", 39)["p_value"] > 0.05


@pytest.mark.parametrize("model", ["gmlvq", "lgrlvq", "mln"])
def test_selection_after_snv_still_reads_every_feature(lvq, model):
    trained = lvq.json("train", two_of_twenty(), "--model", model, "--transform", "snv", "--select", 4, "-o", "m.json")
    assert lvq.json("evaluate", "m.json", "t.csv")["accuracy"] == trained["accuracy"] > 0.85
    assert np.count_nonzero(np.sum(lvq.json("show", "m.json")["relevances"], 0)) == 4


def test_selection_keeps_a_text_column_whole(lvq):
    rng = np.random.default_rng(3)
    site = rng.choice(["x", "y", "z"], 90)
    save(rng.standard_normal((90, 3)), np.where(site == "x", "a", "b"), kind=site)
    assert lvq.json("train", "t.csv", "--select", 1, "-o", "m.json")["selected"] == ["kind=x", "kind=y", "kind=z"]
    assert lvq.json("evaluate", "m.json", "t.csv")["accuracy"] == 1


def test_tuning_draws_in_outliers_that_hide_a_feature(lvq):
    rng = np.random.default_rng(5)
    labels = np.arange(300) % 2
    x = rng.standard_normal((300, 3)) + np.outer(labels, [4, 0, 0])
    x[::15, 0] *= 1e4
    assert lvq.json("train", save(x, labels), "--tune")["accuracy"] > 0.93
    tuned = lvq.json("train", "t.csv", "--tune", "--model", "gmlvq")
    assert tuned["tuned"]["transform"] == "asinh" and tuned["accuracy"] > 0.93
    assert "transform" not in lvq.json("train", "t.csv", "--tune", "--transform", "none")["tuned"]


@pytest.mark.parametrize("seed", range(3))
def test_tuning_takes_what_the_table_needs_and_no_more(lvq, seed):
    """The classes lie well apart, so the simplest model that can part them makes no error.

    Rows on the border would let rounding, which differs between processors, decide between near-equal candidates.
    """
    rng, labels = np.random.default_rng(seed), np.arange(300) % 2
    x = rng.standard_normal((300, 20))
    x[:, [3, 11]] += 6 * labels[:, None]
    # A given steepness rules rmlvq out.
    chosen = lvq.json("train", save(x, labels), "--tune", "--steepness", 8)["tuned"]
    assert (chosen["model"], chosen["prototypes"]) == ("gmlvq", 1)

    corners = rng.choice([-4, 4], (400, 2))
    save(corners + rng.standard_normal((400, 2)), np.where(corners[:, 0] == corners[:, 1], "a", "b"))
    tuned = lvq.json("train", "t.csv", "--tune", "--model", "gmlvq", "--penalty", 0.1)
    assert tuned["accuracy"] > 0.95 and tuned["tuned"]["prototypes"] == 2 and "penalty" not in tuned["tuned"]
    assert "nothing is left open" in lvq.error("train", "t.csv", "--tune", "--model", "lvq1", "--prototypes", 1)


def test_a_small_table_is_calibrated_out_of_fold(lvq):
    frame = embedded("wdbc")
    frame[::3].to_csv("small.csv", index=False)
    frame.drop(frame.index[::3]).to_csv("new.csv", index=False)
    assert "approximate" in lvq.run("train", "small.csv", "--coverage", 0.9, "--max-error", 0.02, "-o", "m.json").stderr
    assert json.loads(Path("m.json").read_text())["calibration"]["rows"] == 190
    assert 0.84 < lvq.json("evaluate", "m.json", "new.csv")["set_coverage"] < 0.97


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--folds 1", "--folds is 1"),
        ("--folds 500", "only 149 distinct rows"),
        ("--leave-one-out --repeats 2", "--repeats has no effect"),
        ("--select 9", "only 4 features"),
        ("--model glvq --select 2", "--select has no effect"),
        ("--specificity 0.9", "two classes"),
    ],
)
def test_wrong_usage_names_the_flag(lvq, flags, expected):
    assert expected in lvq.error("validate", "builtin:iris", *flags.split())
