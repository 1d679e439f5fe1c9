"""Accuracy and stability on public tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from baseline import DATA
from harness import lvq, print_table

Rows = Iterator[list[object]]
CHANCES = "0.5,0.1,0.01"
# Tables 1 and 2 of Ravichandran, Saralajew and Villmann, by rank: DropConnect, then noise.
TECATOR_PAPER = {
    2: ("0.90 / 0.94 / 0.98", "0.98 / 0.99 / 1.00"),
    5: ("0.89 / 0.94 / 0.98", "0.98 / 1.00 / 1.00"),
    10: ("0.92 / 0.96 / 0.98", "0.98 / 0.99 / 1.00"),
}
FLC_PAPER = {2: ("0.88 / 0.85 / 0.94", "0.95 / 0.98 / 1.00"), 10: ("0.86 / 0.93 / 0.98", "0.99 / 0.99 / 1.00")}


def has_data() -> bool:
    if not DATA.exists():
        print(f"skipped: {DATA} is absent")
    return DATA.exists()


def accuracy(_: Path) -> None:
    def rows() -> Rows:
        for name in ("satellite", "pendigits", "letter"):
            for flags in ("", "--prototypes 20", "--model lgmlvq", "--model lgmlvq --prototypes 5"):
                files = (DATA / f"{name}_train.csv", "--test", DATA / f"{name}_test.csv")
                fits = [lvq("train", *files, *flags.split(), "--seed", seed) for seed in range(5)]
                scores = [100 * fit["test_accuracy"] for fit in fits]
                span = f"{min(scores):.1f} to {max(scores):.1f}"
                yield [name, f"`{flags}`" if flags else "none", f"{scores[0]:.2f}", span, fits[0]["seconds"]]

    if has_data():
        print_table("Accuracy on the test files", ["table", "flags", "per cent", "seeds 0 to 4", "fit, s"], rows())


def means(results: Any, score: str) -> str:
    return " / ".join(f"{result[score]['mean']:.2f}" for result in results)


def stability_rows(model: Path, train: Path, test: Path, paper: dict[int, tuple[str, str]], *flags: str) -> Rows:
    for rank, published in paper.items():
        lvq("train", train, "--model", "mln", "--rank", rank, "--dropconnect", 0.01, "-o", model, *flags)
        right = f"{100 * lvq('evaluate', model, test)['accuracy']:.1f} %"
        for kind, figures in zip(("dropconnect", "noise"), published, strict=True):
            results = lvq("stability", model, test, "--disturb", kind, "--p", CHANCES)["results"]
            yield [rank, kind, right, means(results, "stability"), figures, means(results, "agreement")]


def detection_rows(model: Path) -> Rows:
    for flags in ("", "--dropconnect 0.01"):
        lvq("train", DATA / "satellite_train.csv", "--model", "mln", "--rank", 10, "-o", model, *flags.split())
        detection = lvq("stability", model, DATA / "satellite_test.csv")["results"][0]["error_detection"]
        yield [f"`{flags}`" if flags else "none", *(score["auroc"] for score in detection.values())]


def coverage_rows(model: Path) -> Rows:
    header, *lines = (DATA / "satellite_test.csv").read_text().splitlines()
    rng, scores = np.random.default_rng(0), []
    held, new, calibrated = (model.with_name(name) for name in ("held.csv", "new.csv", "calibrated.json"))
    for _ in range(100):
        for path, part in zip((held, new), np.split(rng.permutation(lines), 2), strict=True):
            path.write_text("\n".join([header, *part]))
        lvq("calibrate", model, held, "-o", calibrated, "--coverage", 0.9, "--max-error", 0.05)
        result = lvq("evaluate", calibrated, new)
        scores.append([result["set_coverage"], result["set_size"], 1 - result["accepted_accuracy"], result["rejected"]])
    yield [f"{mean:.4f} ± {error:.4f}" for mean, error in zip(np.mean(scores, 0), np.std(scores, 0) / 10, strict=True)]


def trust(folder: Path) -> None:
    if not has_data():
        return
    model, tecator = folder / "model.json", DATA / "tecator.csv"
    satellite = (DATA / "satellite_train.csv", DATA / "satellite_test.csv")
    heading = ["rank", "disturbance", "accuracy", "stability", "in the paper", "agreement"]
    rows = stability_rows(model, tecator, tecator, TECATOR_PAPER, "--transform", "snv")
    print_table(f"Tecator's training rows, at p = {CHANCES}", heading, rows)
    print_table("Satellite's test rows, a stand-in for FLC", heading, stability_rows(model, *satellite, FLC_PAPER))
    heading = ["training flags", "stability", "agreement", "margin", "probability"]
    print_table("AUROC for finding satellite's test errors", heading, detection_rows(model))
    heading = ["coverage", "set size", "error among accepted", "rejected"]
    print_table("--coverage 0.9 --max-error 0.05 over 100 splits of those rows", heading, coverage_rows(model))
