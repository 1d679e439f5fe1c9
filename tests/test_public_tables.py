"""Results on public tables that may not be committed. They are skipped where the tables are absent."""

import csv

import pytest

WHAT_THE_FILE_CANNOT_TELL = {
    "crabs.csv": ["--label", "sp", "--ignore", "index"],
    "breast-cancer-wisconsin.data": ["--ignore", 1],
    "watermelon_gbk.csv": ["--label", "好瓜"],
}


def test_files_from_the_wild(lvq, shared):
    with open(shared / "wild" / "EXPECTED.tsv", encoding="utf-8") as file:
        for case in csv.DictReader(file, delimiter="\t"):
            table = [shared / "wild" / case["file"], *WHAT_THE_FILE_CANNOT_TELL.get(case["file"], [])]
            read = lvq.json("data", *table)
            counts = [read["rows"], len(read["numeric"]), len(read["classes"])]
            assert counts == [int(case[key]) for key in ("rows", "features", "classes")], case["file"]
            assert read["label"].replace("column", "x") == case["label"].replace("position ", "x").split(" (")[0]
            assert lvq.json("train", *table)["accuracy"] > 0.55


@pytest.mark.parametrize(
    ("name", "notices", "accuracy"),
    [
        ("penguins", ['"island", "sex"', '"year"', "missing cells: 19"], 0.98),
        ("vowel", ['"speaker"', '"hId"'], 0.5),
        ("breast_cancer_original", ["missing cells: 16"], 0.96),
        ("golub", [], 1),
    ],
)
def test_tables_train_as_they_are(lvq, shared, name, notices, accuracy):
    said = lvq.run("train", shared / f"{name}.csv", "-o", "m.json").stderr
    assert all(notice in said for notice in notices), said
    assert lvq.json("evaluate", "m.json", shared / f"{name}.csv")["accuracy"] >= accuracy


@pytest.mark.parametrize(
    ("name", "flags", "accuracy"),
    [
        ("satellite", "", 0.845),
        # Seeds 0 to 7 give from 0.899 to 0.913 under the three x86 kernel sets, since the k-means start differs.
        *(("satellite", f"--model lgmlvq --prototypes 5 --seed {seed}", 0.89) for seed in range(3)),
        ("pendigits", "", 0.879),
        ("letter", "", 0.776),
        ("letter", "--prototypes 20", 0.965),
    ],
)
def test_accuracy(lvq, shared, name, flags, accuracy):
    files = [shared / f"{name}_train.csv", "--test", shared / f"{name}_test.csv"]
    assert lvq.json("train", *files, *flags.split())["test_accuracy"] >= accuracy


@pytest.mark.parametrize(
    ("flags", "least"), [([], 0.7), (["--tune", "--model", "gmlvq", "--prototypes", 1, "--penalty", 0.03], 0.85)]
)
def test_balanced_weights_find_shuttles_rare_classes(lvq, shared, flags, least):
    lvq.run("train", shared / "shuttle_train.csv", "--class-weight", "balanced", "-o", "m.json", *flags)
    assert lvq.json("evaluate", "m.json", shared / "shuttle_test.csv")["balanced_accuracy"] >= least


def test_dropconnect_makes_tecator_as_stable_as_in_the_paper(lvq, shared):
    flags = ["--model", "mln", "--rank", 10, "--transform", "snv", "--dropconnect", 0.01]
    assert lvq.json("train", shared / "tecator.csv", "-o", "m.json", *flags)["accuracy"] >= 0.995
    results = lvq.json("stability", "m.json", shared / "tecator.csv", "--p", "0.5,0.1,0.01")["results"]
    for result, least in zip(results, [0.88, 0.96, 0.98], strict=True):
        assert result["stability"]["mean"] >= least and result["agreement"]["mean"] >= 0.95


def test_stability_finds_satellites_errors(lvq, shared):
    lvq.run("train", shared / "satellite_train.csv", "--model", "mln", "--rank", 10, "-o", "m.json")
    result = lvq.json("stability", "m.json", shared / "satellite_test.csv")["results"][0]
    assert result["error_detection"]["stability"]["auroc"] >= 0.78
