"""A program written against a release keeps working, and a model saved by a release keeps opening."""

import io
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import lvqkit
import public_surface
from conftest import ESTIMATORS, ROOT
from lvqkit.torch import Head
from released import RELEASES, predictions
from released_pickles import rows_and_labels

SAVED = sorted(RELEASES.glob("*/*.json"))
PICKLED = sorted(RELEASES.glob("*/pickles/*.pickle"))


def holds(new, old):
    """Whether all of the old contents are in the new ones."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


def test_every_kind_of_model_has_been_saved():
    assert {json.loads(path.read_bytes())["model"] for path in SAVED} == {kind._kind for kind in ESTIMATORS}
    assert {path.stem for path in PICKLED} >= {kind._kind for kind in ESTIMATORS}


@pytest.mark.parametrize("model", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_opens_whole_and_predicts_as_it_did(lvq, model):
    then, now = pd.read_csv(model.with_suffix(".csv")), pd.read_csv(io.StringIO(predictions(lvq, model)))
    if model == RELEASES / "0.1" / "cosine.json":
        # The first release's cosine of a row with gaps was a wrong result, which has been corrected.
        is_complete = pd.read_csv(model.with_name("rows.csv")).notna().all(axis=1)
        then, now = then[is_complete], now[is_complete]
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-9, atol=1e-12)
    lvqkit.load(model).save("again.json")
    assert holds(json.loads(Path("again.json").read_bytes()), json.loads(model.read_bytes()))


@pytest.mark.parametrize("path", PICKLED, ids=lambda path: f"{path.parents[1].name}/{path.stem}")
def test_a_released_pickle_predicts_as_it_did_and_can_be_trained_again(path):
    then, (x, y) = pickle.loads(path.read_bytes()), rows_and_labels()
    model = then["model"]
    assert model.predict(x[::9]).tolist() == then["labels"]
    np.testing.assert_allclose(model.predict_proba(x[::9]), then["probabilities"], rtol=1e-9, atol=1e-12)
    again = model.partial_fit(x, y) if path.stem == "stream" else clone(model).fit(x, y)
    assert again.score(x, y) > 0.85


@pytest.mark.parametrize("release", ["0.2"])
def test_a_released_head_and_its_checkpoint_give_the_same_output(release):
    then, (x, y) = torch.load(RELEASES / release / "pickles" / "head.pt", weights_only=False), rows_and_labels()
    restored = Head(lvqkit.GMLVQ(max_iter=0).fit(x, y))
    restored.load_state_dict(then["state"])
    for head in (then["head"], restored):
        torch.testing.assert_close(head(torch.tensor(x[::9].to_numpy())), then["output"], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("part", ["rust", "python", "flags", "json_keys"])
def test_nothing_public_is_lost_and_nothing_is_added_unseen(lvq, iris, part):
    arguments = {"python": [iris], "flags": [lvq], "json_keys": [lvq, iris]}.get(part, [])
    path, now = ROOT / "tests" / "data" / "public" / f"{part}.txt", set(getattr(public_surface, part)(*arguments))
    promised = set(path.read_text(encoding="utf-8").splitlines())
    assert sorted(promised - now) == [], "programs may rely on these"
    if os.environ.get("ADD_TO_PUBLIC"):
        path.write_text("".join(f"{line}\n" for line in sorted(now)), encoding="utf-8")
    else:
        assert sorted(now - promised) == [], "if these are to stay for good, run the test with ADD_TO_PUBLIC=1"
