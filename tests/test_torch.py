"""PyTorch differentiates our graphs on its own, and so is a reference for the engine, as the engine is for it."""

import copy
import json
import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone

import lvqkit
from conftest import blobs, spectra
from lvqkit.torch import Head

torch.set_num_threads(1)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")),
]
TWO = {"prototypes_per_class": 2, "max_iter": 3}
METRICS = [
    *(
        kind(**TWO)
        for kind in (lvqkit.GLVQ, lvqkit.GRLVQ, lvqkit.LGRLVQ, lvqkit.GMLVQ, lvqkit.LGMLVQ, lvqkit.LVQMLN, lvqkit.LVQ1)
    ),
    *(lvqkit.GLVQ(distance=name, **TWO) for name in ("manhattan", "cosine", "mahalanobis", "kernel")),
    *(lvqkit.RMLVQ(preset=name, max_iter=3) for name in ("simple", "detailed")),
    lvqkit.LGMLVQ(metric_per="class", rank=2, cost="likelihood", **TWO),
    lvqkit.LVQMLN(projection_activation="tanh", response_activation="sigmoid", cost="likelihood", **TWO),
    lvqkit.GLVQ(distance="sum(max(abs(x - w), a)^p) + min(exp(x - w))", params={"a": 0.1, "p": 1.5}, **TWO),
]
VARIANTS = [
    *(
        lvqkit.GLVQ(variant=name, **TWO)
        for name in (
            "neural-gas",
            "cross-entropy",
            "robust-soft",
            "soft",
            "soft-nearest-prototype",
            "one-class",
            "tangent",
            "ordinal",
        )
    ),
    lvqkit.GLVQ(variant="divergence", **TWO),
    *(lvqkit.GMLVQ(variant=name, **TWO) for name in ("sparse", "angle", "median")),
    lvqkit.LGMLVQ(variant="limited-rank-local", **TWO),
]


@pytest.fixture
def rows(wine_xy):
    return wine_xy[0].to_numpy(float)[::2, :6].copy(), wine_xy[1].factorize()[0][::2]


def check_against_engine(model, x, y):
    head, expected = Head.from_estimator(model), model.cost_gradient(x, y)
    loss = head.loss(torch.tensor(x), torch.tensor(y))
    loss.backward()
    assert loss.item() == pytest.approx(expected["cost"], abs=1e-10)
    slopes = expected["gradient"] | expected["gradient"].get("params", {})
    for name, parameter in head.named_parameters():
        if parameter.requires_grad:
            found = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            np.testing.assert_allclose(found.ravel(), np.ravel(slopes[name]), atol=1e-10, rtol=0, err_msg=name)
    np.testing.assert_allclose(head(torch.tensor(x)).exp().detach(), model.predict_proba(x), atol=1e-10, rtol=0)
    return head


@pytest.mark.parametrize("model", METRICS + VARIANTS, ids=repr)
def test_the_loss_the_gradients_and_the_probabilities_are_the_engines(rows, model):
    x, y = rows
    head = check_against_engine(clone(model).fit(x, y), x, y)
    # The rows are moved off the training rows, on which a median's prototype or the knot of a warp makes a kink.
    few = torch.tensor(x[::30] * 1.0123, requires_grad=True)
    assert torch.autograd.gradcheck(lambda few: head.loss(few, torch.tensor(y[::30])), few)
    assert torch.autograd.gradcheck(head, few, fast_mode=True)


@pytest.mark.parametrize("model", [*METRICS[:5], METRICS[8], lvqkit.GMLVQ(impute="median", **TWO)], ids=repr)
def test_gaps_are_treated_as_in_the_engine(rows, model):
    x, y = rows
    x[::4, 1] = x[::7, 3] = np.nan
    head = check_against_engine(clone(model).set_params(impute=model.impute or "none").fit(x, y), x, y)
    cells = torch.tensor(x, requires_grad=True)
    head.loss(cells, y).backward()
    assert cells.grad.isfinite().all() and not cells.grad[cells.isnan()].any() and cells.grad[0].any()


@pytest.mark.parametrize("steps", ["log", "asinh", "softlog", "snv", "pqn", "sum,savgol:5,msc", "baseline"])
def test_gradients_pass_through_every_preparation(steps):
    frame = spectra(rows=40, axis=range(850, 890, 2))
    x, y = frame.iloc[:, :-1].to_numpy(), np.arange(40) % 2
    head = check_against_engine(lvqkit.GRLVQ(preprocess=steps, max_iter=2).fit(x, y, adjust=np.arange(40) // 10), x, y)
    few = torch.tensor(x[:2] + np.random.default_rng(0).normal(0, 1e-3, (2, 20)), requires_grad=True)
    assert torch.autograd.gradcheck(head, few, fast_mode=True, eps=1e-7)


def test_the_columns_are_the_estimators_classes_and_features(rows):
    """As text, 10 comes before 9. The model of a selection reads only some columns."""
    x, y = rows[0], np.array(["9", "10", "11"])[rows[1]]
    model = lvqkit.GMLVQ(select=3).fit(x, y)
    head = Head.from_estimator(model)
    np.testing.assert_allclose(head(torch.tensor(x)).exp().detach(), model.predict_proba(x), atol=1e-10)
    weights, indices = np.arange(len(y)) % 3, np.searchsorted(head.classes, y)
    repeated = model.cost_gradient(x.repeat(weights, 0), y.repeat(weights))["cost"]
    assert head.loss(torch.tensor(x), indices, sample_weight=weights).item() == pytest.approx(repeated, abs=1e-10)


def test_a_penalty_is_its_formula(rows):
    head = Head.from_estimator(lvqkit.GMLVQ(penalty="0.1*sum(abs(Omega))", max_iter=2).fit(*rows))
    assert head.penalty().item() == pytest.approx(0.1 * head.omega.abs().sum().item())


@pytest.mark.parametrize("device", DEVICES)
def test_a_backbone_learns_rings_that_one_prototype_cannot_part(device, tmp_path):
    torch.manual_seed(0)
    angles, y = 6.283 * torch.rand(400), torch.arange(400) % 2
    x = (torch.stack([angles.cos(), angles.sin()], 1) * (1 + 2 * y[:, None]) + 0.1 * torch.randn(400, 2)).to(device)
    backbone = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4)).to(device)
    start = lvqkit.GRLVQ(max_iter=0, steepness=2).fit(backbone(x).detach().cpu().numpy(), y.numpy())
    head, before = Head.from_estimator(start).float().to(device), start.prototypes_.copy()
    optimizer = torch.optim.Adam([*backbone.parameters(), *head.parameters()], 0.02)
    for _ in range(150):
        optimizer.zero_grad()
        head.loss(backbone(x[:200]), y[:200]).backward()
        optimizer.step()
    features = backbone(x[200:]).detach()
    with pytest.warns(UserWarning, match="temperature from before"):
        same = head.to_estimator()
    np.testing.assert_allclose(same.predict_proba(features.cpu()), head(features).exp().detach().cpu(), atol=1e-4)
    model, features = head.to_estimator(features, y[200:]), features.cpu().numpy()
    assert model.score(features, y[200:]) > 0.97 and model.temperature_ != same.temperature_
    assert (model.predict(features) == same.predict(features)).all() and (start.prototypes_ == before).all()
    assert model.relevances_.min() >= 0 and model.relevances_.sum() == pytest.approx(1)
    assert model.explain(features[:1]) and model.stability(features, draws=20)["agreement"].mean() > 0.5
    model.save(tmp_path / "m.json")
    assert (lvqkit.load(tmp_path / "m.json").predict(features) == model.predict(features)).all()
    assert model.report(features, y[200:])


def test_a_step_cannot_leave_the_constraints(rows):
    model = lvqkit.GLVQ(cost="likelihood", distance="sum(a*(x - w)^2)", params="a[n]=1", constraints="a=simplex")
    head = Head.from_estimator(model.set_params(max_iter=1).fit(*rows))
    with torch.no_grad():
        head.temperature.fill_(-1)
        head.a[0] = -3
    assert head.loss(torch.tensor(rows[0]), rows[1]).isfinite() and head.temperature > 0
    assert head.a.min() >= 0 and head.a.sum().item() == pytest.approx(1)
    with torch.no_grad():
        head.prototypes[0, 0] = torch.nan
    with pytest.raises(ValueError, match="no longer finite"):
        head.to_estimator()


def test_an_untouched_head_gives_its_model_back_and_can_be_copied(rows):
    model, x = lvqkit.RMLVQ(preset="simple").fit(*rows).calibrate(*rows, coverage=0.9), torch.tensor(rows[0])
    head = Head.from_estimator(model)
    with torch.inference_mode():
        expected = head(x)
    head(x).sum().backward()
    for twin in (pickle.loads(pickle.dumps(head)), copy.deepcopy(head)):
        twin.load_state_dict(head.state_dict())
        assert torch.equal(twin(x), expected)
    assert json.loads(head.float().to_estimator()._model.to_json()) == json.loads(model._model.to_json())


def test_a_checkpoint_brings_the_scaling_that_its_parameters_were_learned_under(rows, tmp_path):
    x, y = rows
    saved, rebuilt = (torch.nn.Sequential(Head(lvqkit.GMLVQ(max_iter=2).fit(part, y))) for part in (x, 3 - 2 * x))
    with torch.no_grad():
        saved[0].omega *= 1.5
    torch.save(saved.state_dict(), tmp_path / "head.pt")
    rebuilt.load_state_dict(torch.load(tmp_path / "head.pt", weights_only=True))
    assert torch.equal(rebuilt(torch.tensor(x)), saved(torch.tensor(x)))
    model = rebuilt[0].to_estimator(x, y)
    np.testing.assert_array_equal(model.predict_proba(x), saved[0].to_estimator(x, y).predict_proba(x))
    assert model.relevances_.sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="checkpoint's head has the classes"):
        Head(lvqkit.GMLVQ(max_iter=0).fit(x, y + 1)).load_state_dict(saved[0].state_dict())


def test_the_columns_of_a_frame_are_found_by_their_names(wine_xy):
    x, y = wine_xy
    head = Head(lvqkit.GMLVQ(max_iter=3).fit(x, y))
    indices = np.searchsorted(head.classes, y)
    assert head.to_estimator(x, indices).temperature_ == head.to_estimator(x.to_numpy(), indices).temperature_
    with pytest.raises(ValueError, match="same order"):
        head.to_estimator(x[x.columns[::-1]], indices)


def test_wrong_input_is_named(rows):
    x, y = map(torch.tensor, rows)
    head = Head.from_estimator(lvqkit.GLVQ().fit(*rows))
    with pytest.raises(ValueError, match="rows of 6 features"):
        head(x[:, :5])
    with pytest.raises(ValueError, match="y has 3"):
        head.loss(x, y + 1)
    with pytest.raises(ValueError, match="one class index for each row"):
        head.loss(x, y[1:])
    with pytest.raises(ValueError, match="y holds no numbers"):
        head.loss(x, np.array(["ill"] * len(x)))
    with pytest.raises(ValueError, match="no rows"):
        head.loss(x[:0], y[:0])
    with pytest.raises(TypeError, match="takes a tensor"):
        head(rows[0])
    x[4, 2] = torch.inf
    with pytest.raises(ValueError, match="index 4 has an infinite cell"):
        head(x)
    with pytest.raises(ValueError, match="`device` 'abacus' cannot be used"):
        lvqkit.GLVQ(device="abacus").fit(*rows)
    with pytest.raises(ValueError, match="`gradient` has no effect"):
        lvqkit.GLVQ(device="cpu", gradient="reverse").fit(*rows)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "model",
    [
        lvqkit.GMLVQ(class_weight="balanced", impute="none", **TWO),
        lvqkit.LGMLVQ(optimizer="adam", batch_size=20, dropconnect=0.1, **TWO),
        lvqkit.GLVQ(variant="neural-gas", **TWO),
        lvqkit.RMLVQ(preset="clustered", max_iter=3),
    ],
    ids=repr,
)
def test_a_fit_on_a_device_takes_the_engines_steps(rows, model, device, monkeypatch):
    x, y = rows
    x[::5, 2] = np.nan
    blocks = []
    costs = lvqkit.torch._network.Network.costs
    monkeypatch.setattr(lvqkit.torch._network.Network, "costs", lambda *given: blocks.append(1) or costs(*given))
    monkeypatch.setattr("lvqkit.torch._device.BLOCK_NUMBERS", {device: 3000})
    model = clone(model).set_params(temperature_from="training")
    alone, there = clone(model).fit(x, y), model.set_params(device=device).fit(x, y)
    assert len(blocks) > 3
    for name in ("cost", "accuracy"):
        np.testing.assert_allclose(there.history_[name], alone.history_[name], atol=1e-9)
    np.testing.assert_allclose(there.predict_proba(x), alone.predict_proba(x), atol=1e-8)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", [METRICS[0], METRICS[1], METRICS[3], METRICS[7], METRICS[11]], ids=repr)
def test_an_ensemble_on_a_device_votes_as_the_engines(model, device):
    frame = blobs(rows=300, width=8, gap=0.5)
    x, y = frame.iloc[:, :-1].to_numpy() + np.random.default_rng(0).normal(0, 1e-3, (300, 8)), frame["class"]
    model = clone(model).fit(x, y).calibrate(x, y, specificity=0.9, positive="ill")
    for disturb in ("dropconnect", "noise"):
        how = {"disturb": disturb, "draws": 10, "p": 0.2, "noise": 0.5}
        expected = model.set_params(device=None).stability(x + 0.01, **how)
        found = model.set_params(device=device).stability(x + 0.01, **how)
        assert expected["agreement"].min() < 1
        assert all(np.allclose(found[key], expected[key]) for key in expected)
