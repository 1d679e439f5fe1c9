"""Two worker processes on loopback train what one machine does."""

import json
import os
import signal

import dask.array
import dask.dataframe
import distributed
import numpy as np
import pytest

import lvqkit
import lvqkit.dask


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as connected:
        yield connected


@pytest.fixture
def arrays(wine_xy):
    """Wine is sorted by class, so each partition lacks one."""
    x, y = wine_xy[0].to_numpy(float), wine_xy[1].factorize()[0]
    return x, y, dask.array.from_array(x, (50, -1)), dask.array.from_array(y, 50)


@pytest.mark.parametrize("kind", [lvqkit.GLVQ, lvqkit.GRLVQ, lvqkit.GMLVQ, lvqkit.LGMLVQ, lvqkit.LVQMLN])
def test_the_cost_and_gradient_are_those_of_one_machine(client, arrays, kind):
    x, y, *parts = arrays
    model = kind(precision="f64", max_iter=3, prototypes_per_class=2).fit(x, y)
    evaluate = lvqkit.dask._Cluster(*parts, client).evaluator(model._model, model._names())
    file, expected = json.loads(model._model.to_json()), model.cost_gradient(x, y)
    parameters, slopes = (
        np.concatenate([np.ravel(keys[name]) for name in expected["gradient"]]) for keys in (file, expected["gradient"])
    )
    cost, _, gradient = evaluate(parameters)
    assert cost == pytest.approx(expected["cost"], abs=1e-10)
    np.testing.assert_allclose(gradient, slopes, atol=1e-10, rtol=0)


@pytest.mark.parametrize(
    "settings", [{}, {"prototypes_per_class": 2, "rank": 2, "class_weight": "balanced", "preprocess": "log"}]
)
def test_the_accuracy_is_that_of_one_machine(client, arrays, settings):
    x, y, rows, labels = arrays
    alone, spread = lvqkit.GMLVQ(**settings).fit(x, y), lvqkit.dask.fit(lvqkit.GMLVQ(**settings), rows, labels)
    assert (lvqkit.dask.predict(spread, rows).compute() == y).mean() == pytest.approx(alone.score(x, y), abs=0.006)
    assert spread.history_["cost"][-1] == pytest.approx(alone.history_["cost"][-1], abs=0.01)


def test_frames_keep_their_names_and_labels(client, wine, wine_xy):
    frame = dask.dataframe.from_pandas(wine.assign(label=wine_xy[1]), npartitions=3)
    names = list(wine_xy[0])
    model = lvqkit.dask.fit(lvqkit.GRLVQ(), frame[names], frame["label"])
    assert list(model.feature_names_in_) == names
    assert (lvqkit.dask.predict(model, frame[names]).compute() == frame["label"].compute()).mean() > 0.95


def test_a_class_weight_must_name_a_class(client, arrays):
    with pytest.raises(ValueError, match="typo"):
        lvqkit.dask.fit(lvqkit.GLVQ(class_weight={"typo": 2}), *arrays[2:])


def test_a_fit_outlives_a_worker(client, arrays, monkeypatch):
    parts = arrays[2:]
    undisturbed = lvqkit.dask.fit(lvqkit.GMLVQ(max_iter=15), *parts)
    victim, submit, calls = next(iter(client.run(os.getpid).values())), lvqkit.dask._Cluster.submit, []

    def submit_and_kill(*arguments):
        calls.append(submit(*arguments))
        if len(calls) == 9:
            os.kill(victim, signal.SIGKILL)
        return calls[-1]

    monkeypatch.setattr(lvqkit.dask._Cluster, "submit", submit_and_kill)
    np.testing.assert_array_equal(lvqkit.dask.fit(lvqkit.GMLVQ(max_iter=15), *parts).omega_, undisturbed.omega_)
    assert len(calls) > 9
