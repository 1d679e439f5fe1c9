"""Two worker processes on loopback train what one machine does."""

import copy
import json
import os
import signal

import dask.array
import dask.dataframe
import distributed
import numpy as np
import pytest
from sklearn.base import clone

import lvqkit
import lvqkit.dask
from conftest import blobs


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


def test_formulas_schedules_and_constraints_train_as_on_one_machine(client, arrays):
    x, y, *parts = arrays
    model = lvqkit.GMLVQ(
        variant=["neural-gas", "limited-rank-local", "sparse"],
        prototypes_per_class=1,
        constraints="w=range",
        max_iter=4,
    )
    alone, spread = clone(model).fit(x, y), lvqkit.dask.fit(model, *parts)
    np.testing.assert_allclose(spread.history_["cost"], alone.history_["cost"], rtol=1e-6)
    with pytest.raises(ValueError, match="w=rows"):
        lvqkit.dask.fit(lvqkit.GLVQ(variant="median"), *parts)


def test_frames_keep_their_names_and_labels(client, wine, wine_xy):
    frame = dask.dataframe.from_pandas(wine.assign(label=wine_xy[1]), npartitions=3)
    names = list(wine_xy[0])
    model = lvqkit.dask.fit(lvqkit.GRLVQ(), frame[names], frame["label"])
    assert list(model.feature_names_in_) == names
    assert (lvqkit.dask.predict(model, frame[names]).compute() == frame["label"].compute()).mean() > 0.95


def test_a_class_weight_must_name_a_class(client, arrays):
    with pytest.raises(ValueError, match="typo"):
        lvqkit.dask.fit(lvqkit.GLVQ(class_weight={"typo": 2}), *arrays[2:])


@pytest.mark.parametrize("model", [lvqkit.GMLVQ(max_iter=15), lvqkit.RMLVQ(preset="clustered", max_iter=15)], ids=repr)
def test_a_fit_outlives_a_worker(client, arrays, monkeypatch, model):
    """The worker is killed in the middle of the descent. Until then, no step needs a task."""
    client.wait_for_workers(2)
    parts, ask, submit = arrays[2:], lvqkit.dask._Cluster.ask, lvqkit.dask._Cluster.submit
    undisturbed, steps, tasks = lvqkit.dask.fit(clone(model), *parts), [], []

    def ask_and_kill(cluster, naming, message):
        steps.extend([message] * (b"cost" in message[:5]))
        if len(steps) == 6 and b"cost" in message[:5]:
            holder = next(iter(client.who_has(cluster.parts).values()))[0]
            os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
        return ask(cluster, naming, message)

    monkeypatch.setattr(lvqkit.dask._Cluster, "ask", ask_and_kill)
    monkeypatch.setattr(lvqkit.dask._Cluster, "submit", lambda *a, **k: tasks.append(len(steps)) or submit(*a, **k))
    np.testing.assert_array_equal(lvqkit.dask.fit(clone(model), *parts).omega_, undisturbed.omega_)
    assert len(steps) > 10 and min(step for step in tasks if step) == 6
    assert undisturbed.history_["cost"][-1] == pytest.approx(
        clone(model).fit(*arrays[:2]).history_["cost"][-1], abs=1e-6
    )


def test_partitions_on_one_worker_are_shared_out(client, arrays):
    client.wait_for_workers(2)
    cluster, worker = lvqkit.dask._Cluster(*arrays[2:], client), next(iter(client.nthreads()))
    cluster.parts = [client.submit(copy.copy, part, workers=[worker]) for part in cluster.parts]
    cluster.balance()
    sizes, holders = cluster.gather(lvqkit.dask.Partition.size), client.who_has(cluster.parts)
    assert sum(size for size, part in zip(sizes, cluster.parts, strict=True) if worker in holders[part.key]) == 100


def test_centres_are_adjusted_for_as_on_one_machine(client, wine_xy):
    """The first partition lacks a centre, and must not number the others in its own way."""
    x, y = wine_xy[0].astype(float), wine_xy[1]
    site = np.where(
        np.arange(178) < 60, np.array(["B", "C"])[np.arange(178) % 2], np.array(["A", "B", "C"])[np.arange(178) % 3]
    )
    x = x.add(x.std().to_numpy() * (site == "B")[:, None])
    frame, model = dask.dataframe.from_pandas(x.assign(y=y, site=site), npartitions=3), lvqkit.GMLVQ(max_iter=3)
    spread = lvqkit.dask.fit(clone(model), frame[list(x)], frame["y"], adjust=frame["site"])
    assert "adjustment" in file_of(spread)
    np.testing.assert_allclose(spread.predict_proba(x), model.fit(x, y, adjust=site).predict_proba(x), atol=1e-6)


def test_the_choices_of_a_fit_are_those_of_one_machine(client, arrays):
    x, y, *parts = arrays
    spread, alone = lvqkit.dask.fit(lvqkit.RMLVQ(), *parts), lvqkit.RMLVQ().fit(x, y)
    assert spread.tuned_ == alone.tuned_ and spread.tuned_["preset"]
    np.testing.assert_allclose(spread.predict_proba(x), alone.predict_proba(x), atol=1e-4)
    # A faint band under large baselines is found only if the descent flattens the rows.
    random, y, along = np.random.default_rng(0), np.arange(200) % 2, np.linspace(0, 1, 60)
    x = random.normal(0, 30, (200, 8)) @ np.cos(np.outer(np.arange(8), 3 * along)) + random.normal(0, 0.01, (200, 60))
    x += 0.02 * np.outer(y, np.exp(-(((along - 0.3) / 0.03) ** 2)))
    spread = lvqkit.dask.fit(lvqkit.GMLVQ(), dask.array.from_array(x, (70, -1)), dask.array.from_array(y, 70))
    alone = lvqkit.GMLVQ().fit(x, y)
    assert alone._model.to_json() != lvqkit.GMLVQ(optimizer="lbfgs").fit(x, y)._model.to_json()
    np.testing.assert_allclose(spread.history_["cost"][:4], alone.history_["cost"][:4], atol=1e-6)


def file_of(model):
    return json.loads(model._model.to_json())


def numbers(value):
    """Every number in a part of a model file."""
    if isinstance(value, dict | list):
        return [number for item in (value.values() if isinstance(value, dict) else value) for number in numbers(item)]
    return [value] if isinstance(value, int | float) else []


def outline(value):
    """A part of a model file without its numbers."""
    if isinstance(value, dict):
        return {key: outline(item) for key, item in value.items()}
    if isinstance(value, list):
        return [outline(item) for item in value]
    return "a number" if isinstance(value, float) else value


@pytest.mark.parametrize(
    "model",
    [
        *(lvqkit.GMLVQ(scale=name) for name in ("zscore", "minmax", "pareto", "robust", "none")),
        *(lvqkit.GRLVQ(preprocess=name) for name in ("asinh", "log", "snv", "pqn,log", "sum,savgol:5,msc")),
        *(lvqkit.GLVQ(distance=name) for name in ("mahalanobis", "kernel", "sum(abs(x - w)^3)")),
        lvqkit.LGMLVQ(prototypes_per_class=2, rank=2, class_weight="balanced", preprocess="asinh", scale="robust"),
        lvqkit.GMLVQ(cost="likelihood", penalty=0.01),
        lvqkit.LVQMLN(rank=3),
        *(lvqkit.RMLVQ(preset=name) for name in ("warped", "detailed", "neighbours")),
    ],
    ids=repr,
)
def test_the_model_file_is_that_of_one_machine(client, arrays, model):
    """Only the order of the sums differs, and three steps are too few for that to grow."""
    x, y = arrays[0].copy(), arrays[1]
    x[::7, 2] = np.nan
    model.set_params(max_iter=3, precision="f64")
    alone = file_of(clone(model).fit(x, y))
    spread = file_of(lvqkit.dask.fit(clone(model), dask.array.from_array(x, (50, -1)), arrays[3]))
    assert outline(spread) == outline(alone)
    for key in alone:
        np.testing.assert_allclose(numbers(spread[key]), numbers(alone[key]), rtol=1e-6, atol=1e-8, err_msg=key)


@pytest.mark.parametrize("sizes", [(178,), (1, 176, 1), (0, 100, 0, 78, 0)])
def test_it_does_not_matter_how_the_rows_are_partitioned(client, arrays, sizes):
    x, y = arrays[:2]
    model = lvqkit.GMLVQ(preprocess="asinh", prototypes_per_class=2, max_iter=3)
    spread = lvqkit.dask.fit(clone(model), dask.array.from_array(x, (sizes, -1)), dask.array.from_array(y, (sizes,)))
    np.testing.assert_allclose(spread.predict_proba(x), model.fit(x, y).predict_proba(x), atol=1e-6)


def test_a_wild_cell_is_fenced_as_on_one_machine(client, arrays):
    x, y = arrays[0].copy(), arrays[1]
    x[120, 0] = 1e9
    model = lvqkit.GMLVQ(scale="robust", max_iter=3)
    with pytest.warns(UserWarning, match='some cells of "x1"'):
        spread = lvqkit.dask.fit(clone(model), dask.array.from_array(x, (50, -1)), arrays[3])
    with pytest.warns(UserWarning, match='some cells of "x1"'):
        np.testing.assert_allclose(spread.prototypes_, model.fit(x, y).prototypes_, rtol=1e-6)


def test_a_model_file_is_a_start(client, arrays, tmp_path):
    x, y, rows, labels = arrays
    lvqkit.GMLVQ(max_iter=2, scale="robust").fit(x, y).save(tmp_path / "start.json")
    model = lvqkit.GMLVQ(init=tmp_path / "start.json", max_iter=3)
    np.testing.assert_allclose(lvqkit.dask.fit(clone(model), rows, labels).omega_, model.fit(x, y).omega_, atol=1e-8)


def test_a_table_too_large_to_send_starts_from_a_sample(client):
    random = np.random.default_rng(0)
    y = np.sort(random.choice(3, 60_000, p=[0.9, 0.0995, 0.0005]))
    x = random.normal(size=(len(y), 50)) + 6 * np.eye(3, 50)[y]
    model = lvqkit.GLVQ(scale="robust", class_weight="balanced", optimizer="lbfgs", max_iter=3)
    spread = lvqkit.dask.fit(clone(model), dask.array.from_array(x, (20_000, -1)), dask.array.from_array(y, 20_000))
    assert all((spread.predict(x[y == label]) == label).mean() > 0.95 for label in range(3))
    assert spread.history_["cost"][-1] == pytest.approx(model.fit(x, y).history_["cost"][-1], abs=0.01)


def test_a_bad_cell_is_named_by_its_partition_and_row(client, arrays):
    x = arrays[0].copy()
    x[103, 4] = np.inf
    with pytest.raises(ValueError, match='^in partition 2, at its row of index 3, "x5" is inf'):
        lvqkit.dask.fit(lvqkit.GMLVQ(), dask.array.from_array(x, (50, -1)), arrays[3])
    model, x[103] = lvqkit.GLVQ().fit(*arrays[:2]), np.nan
    rows = dask.array.from_array(x, (50, -1))
    for table in (rows, dask.dataframe.from_dask_array(rows)):
        with pytest.raises(ValueError, match=r"in partition 2, .* index 3 has every feature missing"):
            lvqkit.dask.predict(model, table).compute()
    with pytest.raises(TypeError, match="must be a Dask array or frame"):
        lvqkit.dask.fit(model, *arrays[:2])


@pytest.mark.parametrize(
    ("model", "setting"),
    [(lvqkit.GMLVQ(tune=True), "tune"), (lvqkit.GMLVQ(validation=0.2), "validation"), (lvqkit.LVQ1(), "Kohonen")],
    ids=str,
)
def test_what_needs_all_rows_in_one_place_is_refused_by_name(client, arrays, model, setting):
    with pytest.raises(ValueError, match=setting):
        lvqkit.dask.fit(model, *arrays[2:])


@pytest.mark.parametrize("ignore_index", [False, True])
def test_rows_keep_their_labels_through_a_shuffle_on_disk(client, ignore_index):
    table = blobs(rows=4000).assign(key=np.arange(4000) % 97)
    frame = dask.dataframe.from_pandas(table, npartitions=8)
    frame = frame.shuffle("key", shuffle_method="disk", ignore_index=ignore_index)
    x, y = frame[["m1", "m2", "m3"]], frame["class"]
    assert lvqkit.dask.fit(lvqkit.GLVQ(max_iter=2), x, y).score(table.iloc[:, :3], table["class"]) > 0.99
    with pytest.raises(ValueError, match="shuffled apart"):
        lvqkit.dask.fit(lvqkit.GLVQ(), x.to_dask_array(), y.to_dask_array())


def test_labels_in_another_order_are_paired_by_their_index(client):
    table = blobs()
    frame = dask.dataframe.from_pandas(table, npartitions=1)
    turned = frame["class"].map_partitions(lambda labels: labels[::-1])
    assert lvqkit.dask.fit(lvqkit.GLVQ(), frame[["m1"]], turned).score(table[["m1"]], table["class"]) > 0.9


def test_a_parquet_folder_with_nullable_columns(client, tmp_path):
    table = blobs(rows=400).assign(m2=lambda frame: frame.m2.round().mask(frame.index % 9 == 0)).convert_dtypes()
    dask.dataframe.from_pandas(table, npartitions=16).to_parquet(tmp_path / "parts")
    frame, names = dask.dataframe.read_parquet(tmp_path / "parts"), ["m1", "m2", "m3"]
    model = lvqkit.dask.fit(lvqkit.GLVQ(max_iter=2), frame[names], frame["class"])
    alone = lvqkit.GLVQ(max_iter=2).fit(table[names], table["class"])
    np.testing.assert_allclose(model.prototypes_, alone.prototypes_, atol=1e-6)
    assert list(lvqkit.dask.predict(model, frame[names]).compute()) == list(alone.predict(table[names]))
    with pytest.raises(ValueError, match="'class'.* hold no numbers"):
        lvqkit.dask.fit(lvqkit.GLVQ(), frame, frame["class"])
