"""The estimators keep scikit-learn's contract, and give the command's models."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lvqkit
from conftest import ESTIMATORS, ROOT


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
import numpy as np, lvqkit, threading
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
    assert subprocess.run([sys.executable, example], capture_output=True, check=True).stdout
