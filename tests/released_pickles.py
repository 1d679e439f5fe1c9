"""Pickles fitted estimators with their predictions: `python tests/released_pickles.py 0.2`, once for each release.

The pickles never change afterwards. `test_promises.py` opens all of them.
"""

import pickle
import sys

import torch

import lvqkit
from conftest import ESTIMATORS, embedded
from lvqkit.torch import Head
from released import RELEASES


def rows_and_labels():
    wine = embedded("wine")
    return wine.iloc[:, [0, 1, 6, 9, 12]], wine["class"]


def fitted():
    x, y = rows_and_labels()
    return {kind._kind: kind(max_iter=12).fit(x, y) for kind in ESTIMATORS} | {
        "formula": lvqkit.GLVQ(distance="sum(a^2 * abs(x - w))", params="a[n]=1", max_iter=12).fit(x, y),
        "variant": lvqkit.GMLVQ(
            variant=["neural-gas", "angle"], constants={"B": 2}, constraints="w=range", max_iter=12
        ).fit(x, y),
        "selected": lvqkit.GMLVQ(select=3, tune=True, preprocess="asinh", max_iter=12).fit(x, y),
        "warped": lvqkit.RMLVQ(preset="warped", max_iter=12).fit(x, y),
        "numbered-classes": lvqkit.GMLVQ(max_iter=12).fit(x, 10 - y.factorize()[0]),
        "stream": lvqkit.GMLVQ().partial_fit(x[::2], y[::2]),
    }


def save_head(path):
    """A head whose parameters have moved, both as a pickle and as a checkpoint."""
    x, y = rows_and_labels()
    head = Head(lvqkit.GMLVQ(preprocess="log", max_iter=12).fit(x, y))
    with torch.no_grad():
        head.prototypes *= 0.9
        torch.save({"head": head, "state": head.state_dict(), "output": head(torch.tensor(x[::9].to_numpy()))}, path)


def main(version):
    folder, rows = RELEASES / version / "pickles", rows_and_labels()[0][::9]
    folder.mkdir()
    for name, model in fitted().items():
        answers = {"labels": model.predict(rows).tolist(), "probabilities": model.predict_proba(rows).tolist()}
        (folder / f"{name}.pickle").write_bytes(pickle.dumps({"model": model, **answers}))
    save_head(folder / "head.pt")


if __name__ == "__main__":
    main(*sys.argv[1:])
