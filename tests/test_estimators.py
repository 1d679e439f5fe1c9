"""The estimators keep scikit-learn's contract, and give the command's models."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lvqkit
from conftest import ESTIMATORS, ROOT
from released import RELEASES


def expected_failures(estimator):
    if hasattr(estimator, "optimizer"):
        reason = "the cost is the same, but L-BFGS amplifies the rounding of its differently ordered sums"
    else:
        reason = "Kohonen's rules visit rows one at a time, so two steps differ from one of twice the size"
    failures = {"check_sample_weight_equivalence_on_dense_data": reason}
    if type(estimator) in (lvqkit.LVQ1, lvqkit.OLVQ1, lvqkit.LVQ3):
        failures["check_class_weight_classifiers"] = "a rival is only pushed away while it wins a training row"
    return failures


@parametrize_with_checks([kind() for kind in ESTIMATORS], expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_pipeline_is_searched_in_two_processes(wine_xy):
    pipeline = make_pipeline(RobustScaler(), lvqkit.GMLVQ(rank=2), lvqkit.GLVQ())
    search = GridSearchCV(pipeline, {"glvq__prototypes_per_class": [1, 2]}, n_jobs=2, error_score="raise")
    assert search.fit(*wine_xy).best_score_ > 0.93


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_python_and_the_command_share_their_models(lvq, wine, wine_xy, kind):
    wine.to_csv("wine.csv", index=False)
    lvq.run("train", "wine.csv", "--model", kind._kind, "--prototypes", 2, "--seed", 3, "-o", "command.json")
    x, y = wine_xy
    fitted = kind(prototypes_per_class=2, random_state=3).fit(x, y)
    fitted.save("python.json")
    ours, theirs = (json.loads(Path(name).read_text()) for name in ("python.json", "command.json"))
    for key in ("prototypes", "prototype_classes", "omega", "relevances", "scaling", "temperature"):
        assert ours.get(key) == theirs.get(key)
    assert lvq.csv("predict", "python.json", "wine.csv", "--proba") == lvq.csv(
        "predict", "command.json", "wine.csv", "--proba"
    )
    for again in (lvqkit.load("command.json"), pickle.loads(pickle.dumps(fitted))):
        assert type(again) is kind
        np.testing.assert_array_equal(again.predict_proba(x), fitted.predict_proba(x))
        np.testing.assert_array_equal(again.predict(x), fitted.predict(x))


def test_a_field_of_a_record_array_is_read_as_it_is(wine_xy):
    x, y = wine_xy[0].to_numpy(), wine_xy[1]
    records = np.zeros(len(y), [("x", "f8", x.shape[1]), ("weight", "f8"), ("id", "i4")])
    records["x"], records["weight"] = x, 1 + np.arange(len(y)) % 3
    plain, packed = (
        lvqkit.GLVQ().fit(x, y, records["weight"].copy()),
        lvqkit.GLVQ().fit(records["x"], y, records["weight"]),
    )
    np.testing.assert_array_equal(packed.predict_proba(records["x"]), plain.predict_proba(x))


def test_numbers_that_are_categories_match_by_value(lvq, iris):
    iris["site"] = np.where(iris.index == 7, "", iris.index // 50 + 1)
    iris[["sepal_width", "site", "class"]].to_csv("t.csv", index=False)
    trained = lvq.json("train", "t.csv", "--categorical", "site", "-o", "m.json")
    frame = pd.read_csv("t.csv")
    assert lvqkit.load("m.json").score(frame, frame["class"]) == trained["accuracy"] > 0.99
    with pytest.warns(UserWarning, match="never saw"):
        lvqkit.load("m.json").predict(frame.assign(site=9))


def test_a_small_first_batch_limits_neither_rank_nor_prototypes(wine_xy):
    x, y = wine_xy
    model = lvqkit.GMLVQ(prototypes_per_class=3).partial_fit(x[::40], y[::40], classes=y.unique())
    assert model.omega_.shape == (13, 13) and len(model.prototypes_) == 9


def test_the_first_batch_alone_sets_the_scaling(lvq, wine_xy):
    x, y = wine_xy[0][::9].copy(), wine_xy[1][::9]
    x.iloc[0, 1] = 0
    model, files = lvqkit.GMLVQ(preprocess="log", scale="minmax"), []
    for fit in (model.partial_fit, model.fit):
        fit(x, y).save("m.json")
        files.append(json.loads(Path("m.json").read_text()))
    assert all(files[0][key] == files[1][key] for key in ("log_floor", "scaling"))


def test_what_was_tuned_and_selected_can_be_used_again(wine_xy):
    x, y = wine_xy
    tuned = lvqkit.GMLVQ(tune=True, rank=2, select=3, max_iter=20).fit(x, y)
    again = lvqkit.GMLVQ(rank=2, select=3, max_iter=20, **tuned.tuned_).fit(x, y)
    np.testing.assert_array_equal(again.predict_proba(x.loc[:, again.support_]), tuned.predict_proba(x))
    with pytest.raises(ValueError, match="'site' holds both numbers and text"):
        again.fit(x.assign(site=["north", 3] * 89), y)


def test_what_was_tuned_is_read_back_from_the_model_file(wine_xy, tmp_path):
    x, y = wine_xy
    tuned = lvqkit.GMLVQ(tune=True, max_iter=10).fit(np.exp(3 * (x - x.mean()) / x.std()), y)
    tuned.save(tmp_path / "tuned.json")
    assert set(tuned.tuned_) == {"preprocess", "prototypes_per_class", "steepness", "penalty"}
    assert lvqkit.load(tmp_path / "tuned.json").tuned_ == tuned.tuned_
    assert lvqkit.load(RELEASES / "0.1" / "selected.json").tuned_ == {"steepness": 6, "penalty": 0.02}


def test_a_failed_fit_leaves_no_model(wine_xy):
    model = lvqkit.GLVQ().fit(*wine_xy)
    with pytest.raises(ValueError, match="one class"):
        model.fit(np.eye(20), np.zeros(20))
    with pytest.raises(NotFittedError):
        model.predict(np.eye(20))


def test_labels_that_are_equal_are_one_class(lvq, wine_xy):
    x, y = wine_xy[0], np.unique(wine_xy[1], return_inverse=True)[1]
    by_floats, by_integers = (lvqkit.GLVQ(class_weight={1: 5}).fit(x, labels) for labels in (y.astype(float), y))
    np.testing.assert_array_equal(by_floats.prototypes_, by_integers.prototypes_)
    assert by_integers.cost_gradient(x, y.astype(float)) == by_integers.cost_gradient(x, y)
    assert lvqkit.GLVQ().partial_fit(x, y.astype(float), classes=[0, 1, 2]).score(x, y) > 0.9
    by_integers.save("start.json")
    with pytest.warns(UserWarning, match="no row has"):
        assert list(lvqkit.GLVQ(init="start.json").fit(x[y < 2], y[y < 2]).classes_) == [0, 1, 2]
    with pytest.raises(ValueError, match="held-out rows"):
        lvqkit.load("start.json").calibrate(x, y, coverage=0.9, out_of_fold=True)


def test_a_loaded_model_finds_its_columns(lvq, wine):
    wine["site"] = np.where(wine["class"] == "class_1", "north", "south")
    wine.to_csv("wine.csv", index=False)
    for flags in ([], ["--select", 3]):
        lvq.run("train", "wine.csv", "--label", "class", *flags, "-o", "wine.json")
        expected = [row["prediction"] for row in lvq.csv("predict", "wine.json", "wine.csv")]
        assert list(lvqkit.load("wine.json").predict(wine.iloc[:, ::-1])) == expected
    with pytest.raises(ValueError, match="wine.csv"):
        lvqkit.load("wine.csv")


def test_partial_fit_learns_a_class_that_comes_late(wine_xy):
    x, y = wine_xy
    model, rng = lvqkit.GMLVQ(), np.random.default_rng(0)
    early = y != y.iloc[-1]
    model.partial_fit(x[early], y[early], classes=y.unique())
    for _ in range(30):
        rows = rng.permutation(len(y))[:60]
        model.partial_fit(x.iloc[rows], y.iloc[rows])
    assert model.score(x, y) > 0.93


def test_a_wide_stream_is_not_held_to_the_directions_of_its_first_batch():
    random = np.random.default_rng(0)
    y = np.arange(900) % 3
    x = random.normal(size=(len(y), 1200)) + random.normal(size=(3, 1200))[y]
    model = lvqkit.GMLVQ().partial_fit(x[:6], y[:6])
    # Six rows span five directions about their mean, and each class adds twenty.
    assert model.omega_.shape == (65, 1200)
    for start in range(6, 600, 66):
        model.partial_fit(x[start : start + 66], y[start : start + 66])
    assert model.score(x[600:], y[600:]) > 0.95


def test_gaps_are_allowed_but_a_row_of_them_gets_no_class(wine_xy):
    x, y = wine_xy
    x = x.astype(float).mask(np.random.default_rng(0).random(x.shape) < 0.1)
    model = lvqkit.GMLVQ().fit(x, y)
    assert model.score(x, y) > 0.95
    x.iloc[4] = np.nan
    with pytest.raises(ValueError, match="index 4"):
        model.predict(x)


def test_the_transform_makes_the_metric_euclidean(wine_xy):
    x, y = wine_xy
    model = lvqkit.GMLVQ(rank=2).fit(x.to_numpy(), y)
    differences = model.transform(x.to_numpy())[:, None] - model.transform(model.prototypes_)
    np.testing.assert_allclose((differences**2).sum(2), model.distances(x.to_numpy()), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("setting", [{"optimizer": "newton"}, {"rank": -1}, {"max_iter": "many"}, {"dropconnect": 2}])
def test_a_bad_setting_is_named(wine_xy, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        lvqkit.GMLVQ(**setting).fit(*wine_xy)


def test_the_analyses_agree_with_the_command(lvq, wine, wine_xy):
    x, y = wine_xy
    wine.to_csv("wine.csv", index=False)
    model = lvqkit.GMLVQ().fit(x, y)
    model.save("wine.json")
    assert model.explain(x, 6)["radius"] == pytest.approx(
        lvq.json("explain", "wine.json", "wine.csv", "--row", 7)["radius"]
    )
    assert model.validate(x, y)["accuracy"] == lvq.json("validate", "wine.csv")["accuracy"]
    assert model.stability(x, p=0.5)["stability"].mean() < model.stability(x, p=0.01)["stability"].mean()
    assert model.cost_gradient(x, y, method="reverse")["cost"] == pytest.approx(model.cost_gradient(x, y)["cost"])
    plain = lvqkit.GLVQ().fit(x, y)
    assert plain.trace(x, y, 3)["value"] == pytest.approx(plain.cost_gradient(x[3:4], y[3:4])["cost"])
    assert all(method["error"] < 1e-6 for method in plain.compare_gradients(x, y)["methods"].values())

    assert "<svg" in model.report(x, y).html and "<svg" not in model.report(x, y)._repr_html_()
    sets = model.calibrate(x, y, coverage=0.9, out_of_fold=True).judge(x)["set"]
    assert sets[np.arange(len(y)), np.searchsorted(model.classes_, y)].mean() >= 0.9


def test_a_formula_is_traced():
    traced = lvqkit.trace("x1 * x2 + sin(x1)", x1=2, x2=5)
    assert traced["gradient"] == pytest.approx({"x1": 5 + np.cos(2), "x2": 2})


LONG_FIT = """
import numpy as np, lvqkit, signal, threading
# A shell starts a background job with Ctrl-C ignored, and Python then installs no handler for it.
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).normal(size=(2000, 20))
model = lvqkit.GMLVQ(optimizer="sgd", max_iter=10**8)
threading.Timer(0.5, lambda: print("another thread runs", flush=True)).start()
model.fit(x, x[:, 0] > 0)
"""


def test_other_threads_run_and_ctrl_c_is_heard():
    with subprocess.Popen([sys.executable, "-c", LONG_FIT], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_trains():
    x = np.random.default_rng(0).normal(size=(5000, 10))
    model = lvqkit.GMLVQ(max_iter=5, n_jobs=2).fit(x, x[:, 0] > 0)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(int(model.score(x, x[:, 0] > 0) != model.fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0)))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_examples_run(lvq, example):
    if "import timm" in example.read_text():
        pytest.importorskip("timm", reason="timm is optional, since its example downloads a model")
    assert subprocess.run([sys.executable, example], capture_output=True, check=True).stdout
