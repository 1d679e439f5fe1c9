"""The large tables that come with a test file, on which many prototypes matter."""

from pathlib import Path

from baseline import DATA
from harness import Rows, is_there, lvq, print_table

FITS = {
    "satellite": ["", "--model rmlvq", "--tune"],
    "letter": ["", "--model rmlvq", "--tune"],
    "shuttle": ["", "--class-weight balanced", "--class-weight balanced --tune"],
}


def rows(model: Path) -> Rows:
    for table, choices in FITS.items():
        for flags in choices:
            fit = lvq("train", DATA / f"{table}_train.csv", "-o", model, *flags.split())
            found = lvq("evaluate", model, DATA / f"{table}_test.csv")
            yield [
                table,
                f"`{flags}`" if flags else "none",
                *(f"{100 * found[key]:.1f}" for key in ("accuracy", "balanced_accuracy")),
                f"{found['log_loss']:.3f}",
                fit["seconds"],
                ", ".join(f"{name} {value}" for name, value in (fit["tuned"] or {}).items() if value is not None),
            ]


def large(folder: Path) -> None:
    if is_there():
        heading = ["table", "flags", "accuracy", "balanced accuracy", "log loss", "fit, s", "chose"]
        print_table("Large tables, scored on their test files", heading, rows(folder / "model.json"))
