"""onnxruntime runs an exported model as we do."""

import numpy as np
import onnx
import onnxruntime
import pytest

import lvqkit
from conftest import ESTIMATORS

MODELS = [
    *(kind(prototypes_per_class=2) for kind in ESTIMATORS),
    *(lvqkit.GMLVQ(rank=2, preprocess=name) for name in ("log", "snv", "asinh", "softlog")),
    lvqkit.LGMLVQ(prototypes_per_class=2, metric_per="class", scale="minmax"),
    lvqkit.GMLVQ(cost="likelihood", prototypes_per_class=2, scale="none"),
    *(lvqkit.GMLVQ(scale=name) for name in ("pareto", "robust")),
    lvqkit.GRLVQ(scale="robust", preprocess="log"),
    *(lvqkit.GLVQ(distance=name) for name in ("euclidean", "manhattan", "cosine", "mahalanobis", "kernel")),
    *(
        lvqkit.LVQMLN(projection_activation=name, response_activation=name, max_iter=10)
        for name in ("tanh", "sigmoid", "relu", "swish")
    ),
    *(lvqkit.RMLVQ(preset=name) for name in ("spectral", "warped", "detailed", "neighbours")),
    lvqkit.LVQMLN(distance="manhattan"),
    lvqkit.LGMLVQ(impute="none"),
    lvqkit.GLVQ(distance="cosine", impute="mean"),
]


def run(graph, x):
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: x})[:2]


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_labels_and_probabilities_are_ours(wine_xy, model, gaps):
    x, y = wine_xy[0].to_numpy(float), wine_xy[1]
    model.fit(x, y)
    x = np.where(np.random.default_rng(0).random(x.shape) < gaps, np.nan, x)
    labels, probabilities = run(model.to_onnx(), x)
    np.testing.assert_array_equal(labels, model.predict(x).astype(str))
    np.testing.assert_allclose(probabilities, model.predict_proba(x), atol=1e-5, rtol=0)


def test_the_command_exports(lvq, iris):
    lvq.run("export", "iris.json", "-o", "iris.onnx")
    with open("iris.onnx", "rb") as file:
        labels, _ = run(file.read(), iris.iloc[:, :4].to_numpy(float))
    assert list(labels) == [row["prediction"] for row in lvq.csv("predict", "iris.json", "iris.csv")]


def test_a_threshold_is_never_dropped_silently(wine_xy):
    model = lvqkit.GLVQ().fit(*wine_xy).calibrate(*wine_xy, max_error=0.02)
    with pytest.raises(ValueError, match="without.abstention"):
        model.to_onnx()
    assert len(run(model.to_onnx(without_abstention=True), wine_xy[0].to_numpy(float))[0]) == 178


def test_a_formula_is_refused_by_name(wine_xy):
    with pytest.raises(ValueError, match="formula"):
        lvqkit.GLVQ(distance="sum(abs(x - w)^3)").fit(*wine_xy).to_onnx()
