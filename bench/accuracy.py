"""Accuracy, fit time and model size on every clean table, beside the peers, an SVM and a forest."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from baseline import DATA
from harness import Array, Rows, is_there, lvq, print_table, shown
from tables import TABLES, Split, folds, splits
from workers import HERE, work

CAP = 60.0
# The rivals take a quarter of an hour, and no change of ours moves them. Delete this folder to measure them again.
KEPT = HERE / ".envs" / "accuracy"
MOST_TUNING_ROWS = 16_000


class Fitted(NamedTuple):
    predictions: Array
    #: The numbers that the model stores.
    size: int
    seconds: float | None = None
    note: str = ""


class Capped(Exception):
    pass


def chosen(fit: Any) -> str:
    return ", ".join(f"{name} {value}" for name, value in (fit["tuned"] or {}).items())


def ours(split: Split, folder: Path, flags: list[str]) -> Fitted:
    train, test, model = (folder / name for name in ("train.npz", "test.npz", "model.json"))
    groups: dict[str, Any] = {} if split.groups is None else {"group": split.groups}
    np.savez(train, X=split.x, label=split.y, **groups)
    np.savez(test, X=split.x_test)
    features = f"1..{split.x.shape[1]}"
    reading = ["--label", "label", "--numeric", features, *(["--group", "group"] if groups else [])]
    fit = lvq("train", train, "-o", model, *reading, *flags)
    predictions = [int(row["prediction"] or -1) for row in lvq("predict", model, test)["predictions"]]
    file = json.loads(model.read_text())
    size = np.size(file["prototypes"]) + np.size(file["omega"])
    return Fitted(np.array(predictions), size, fit["seconds"], chosen(fit))


def svm(split: Split, _: Path) -> Fitted:
    (x, x_test), rng = split.standardised(), np.random.default_rng(0)
    rows = np.sort(rng.permutation(len(x))[:MOST_TUNING_ROWS])
    inner = folds(split.y[rows], None if split.groups is None else split.groups[rows], 3)
    grid = {"C": [1, 10, 100, 1000], "gamma": [factor / x.shape[1] for factor in (0.1, 0.3, 1, 3)]}
    jobs = 2 if len(x) > 1000 else 1
    search = GridSearchCV(SVC(), grid, cv=inner, refit=False, n_jobs=jobs).fit(x[rows], split.y[rows])
    model = SVC(**search.best_params_).fit(x, split.y)
    return Fitted(model.predict(x_test), model.support_vectors_.size + model.dual_coef_.size)


def forest(split: Split, _: Path) -> Fitted:
    x, x_test = split.standardised()
    model = RandomForestClassifier(200, random_state=0, n_jobs=2).fit(x, split.y)
    # A node needs a feature and a threshold, or a class, at the least.
    return Fitted(model.predict(x_test), sum(3 * tree.tree_.node_count // 2 for tree in model.estimators_))


def peer(split: Split, folder: Path, name: str) -> Fitted:
    x, x_test = split.standardised()
    np.savez(folder / "split.npz", x=x, y=split.y, x_test=x_test)
    said = work(name, "defaults", "f64", folder / "split.npz", cap=CAP)
    if "capped" in said:
        raise Capped(said["capped"])
    return Fitted(np.array(said["predictions"]), x.shape[1] * (x.shape[1] + split.y.max() + 1), said["seconds"])


OURS: dict[str, Callable[[Split, Path], Fitted]] = {
    "default": partial(ours, flags=[]),
    "`--tune`": partial(ours, flags=["--tune"]),
}
RIVALS: dict[str, Callable[[Split, Path], Fitted]] = {
    "SVM": svm,
    "forest": forest,
    **{name.replace("_", "-"): partial(peer, name=name) for name in ("prosemble", "sklvq", "sklearn_lvq")},
}


def score(method: Callable[[Split, Path], Fitted], table: str, folder: Path) -> dict[str, Any]:
    """Means over the splits."""
    scores, notes = [], []
    for split in splits(table):
        start = time.perf_counter()
        try:
            fitted = method(split, folder)
        except Capped as cap:
            return {"capped": str(cap)}
        seconds = fitted.seconds or time.perf_counter() - start
        scores.append([100 * np.mean(fitted.predictions == split.y_test), seconds, fitted.size])
        notes.append(fitted.note)
    means = dict(zip(("accuracy", "seconds", "size"), np.mean(scores, 0), strict=True))
    return means | {"note": max(notes, key=notes.count)}


def kept_score(rival: str, table: str, folder: Path) -> Any:
    path = KEPT / f"{table}-{rival}.json"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(score(RIVALS[rival], table, folder)))
    return json.loads(path.read_text())


def shuttle_rows(folder: Path) -> Rows:
    for flags in ("", "--class-weight balanced", "--class-weight balanced --tune"):
        fit = lvq("train", DATA / "shuttle_train.csv", "-o", folder / "model.json", *flags.split())
        found = lvq("evaluate", folder / "model.json", DATA / "shuttle_test.csv")
        scores = (f"{100 * found[key]:.1f}" for key in ("accuracy", "balanced_accuracy"))
        yield [f"`{flags}`" if flags else "none", *scores, fit["seconds"], chosen(fit)]


def accuracy(folder: Path) -> None:
    if not is_there():
        return
    names = [*OURS, *RIVALS]
    results = {
        table: {name: score(method, table, folder) for name, method in OURS.items()}
        | {name: kept_score(name, table, folder) for name in RIVALS}
        for table in TABLES
    }

    def cells(key: str, form: Callable[[float], str], tables: list[str], columns: list[str]) -> Rows:
        for table in tables:
            found = [results[table][name] for name in columns]
            yield [table, *(form(result[key]) if key in result else result["capped"] for result in found)]

    def mean(name: str, tables: list[str]) -> float:
        return float(np.mean([results[table][name]["accuracy"] for table in tables]))

    def lead(name: str) -> str:
        tables = [table for table in results if "accuracy" in results[table][name]]
        return f"{mean('default', tables) - mean(name, tables):+.1f}"

    is_whole = {name: all("accuracy" in found[name] for found in results.values()) for name in names}
    rows: list[Any] = [
        *cells("accuracy", "{:.1f}".format, TABLES, names),
        ["**mean**", *(f"**{mean(name, TABLES):.1f}**" if is_whole[name] else "" for name in names)],
        ["the default's mean lead", "", *map(lead, names[1:])],
    ]
    print_table("Accuracy, per cent", ["table", *names], rows)
    print_table("Fit, s", ["table", *names], cells("seconds", lambda s: shown(float(f"{s:.2g}")), TABLES, names))
    sizes = (
        [*row, results[str(row[0])]["`--tune`"]["note"]] for row in cells("size", "{:,.0f}".format, TABLES, names[:4])
    )
    print_table("Numbers in the model", ["table", *names[:4], "`--tune` chose, most often"], sizes)
    print_table("Shuttle", ["flags", "accuracy", "balanced accuracy", "fit, s", "chose"], shuttle_rows(folder))
