"""How well the scores find errors, and how well a calibration keeps its promises."""

from pathlib import Path

import numpy as np

from baseline import DATA
from harness import Rows, is_there, lvq, print_table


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
    if not is_there():
        return
    model = folder / "model.json"
    heading = ["training flags", "stability", "agreement", "margin", "probability"]
    print_table("AUROC for finding satellite's test errors", heading, detection_rows(model))
    heading = ["coverage", "set size", "error among accepted", "rejected"]
    print_table("--coverage 0.9 --max-error 0.05 over 100 splits of those rows", heading, coverage_rows(model))
