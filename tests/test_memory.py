"""A table that is streamed from disk gives what the same table gives in memory."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import lvqkit
from conftest import BINARY, blobs, spectra

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits and /proc")
TINY = ["--memory", "20K"]
# A child inherits its parent's peak memory until it starts, so a small go-between measures it.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""


def messy(rows=1500):
    """It is sorted by class. One column starts empty, one value of a category comes last, and some labels lack."""
    random = np.random.default_rng(1)
    frame = blobs(rows=rows, width=5, gap=0.8, classes=("ill", "mild", "well"))
    frame.insert(0, "id", [f"P{row}" for row in range(rows)])
    frame.insert(1, "sex", np.where(np.arange(rows) > rows - 20, "other", random.choice(["f", "m"], rows)))
    frame.loc[: 3 * rows // 4, "m2"] = np.nan
    frame.loc[::11, "m4"] = np.nan
    frame.loc[5::97, "class"] = None
    return frame.assign(
        site=random.choice(["A", "B"], rows), w=random.integers(0, 4, rows), person=np.arange(rows) // 3
    )


def same_model(lvq, *arguments, streamed=None, memory=TINY, **more):
    held = lvq.run("train", *arguments, "-o", "held.json")
    done = lvq.run("train", *(streamed or arguments), *memory, "-o", "streamed.json", **more)
    assert "streamed through a cache" in done.stderr and "streamed through" not in held.stderr
    assert Path("streamed.json").read_text() == Path("held.json").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        *(
            f"--model {name}"
            for name in ("glvq", "grlvq", "lgrlvq", "gmlvq", "lgmlvq", "mln", "lvq1", "olvq1", "lvq2.1", "lvq3")
        ),
        "--model rmlvq",
        "--prototypes 2 --optimizer adam --precision f32 --weight w --group person --validation 0.2",
        "--impute none --scale robust --class-weight balanced",
        "--transform asinh --adjust site --select 3",
        "--variant median --classes sick=ill+mild,well",
        "--distance kernel --where site=A --max-error 0.2",
    ],
)
def test_every_model_is_the_same_to_the_last_bit(lvq, flags):
    messy().to_csv("t.csv", index=False)
    same_model(lvq, "t.csv", "--epochs", 4, *flags.split())


def test_spectra_are_flattened_and_tuning_chooses_alike(lvq):
    spectra(rows=240).to_csv("t.csv", index=False)
    same_model(lvq, "t.csv")
    same_model(lvq, "t.csv", "--tune", "--model", "glvq", "--transform", "snv")


@pytest.mark.parametrize("has_category", [False, True])
def test_a_start_finds_its_columns_in_a_streamed_table(lvq, has_category):
    frame = messy().drop(columns=[] if has_category else ["sex", "site"])
    frame.to_csv("t.csv", index=False)
    lvq.run("train", "t.csv", "--epochs", 1, "-o", "start.json")
    frame.iloc[:, ::-1].to_csv("turned.csv", index=False)
    same_model(lvq, "turned.csv", "--init", "start.json", "--epochs", 2)


def test_every_kind_of_source_is_streamed(lvq):
    """The table has more cells than one part of the cache, and its quoted line end needs the general reader."""
    frame, flags = messy(rows=60_000), ["--epochs", 1, "--temperature-from", "training"]
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet", row_group_size=7000)
    frame.assign(id=frame.id.replace("P50000", "P\n5")).to_csv("quoted.csv.gz", index=False)
    np.savez_compressed("t.npz", X=frame.filter(like="m"), y=frame.index // 20_000)
    for name in ("t.csv", "t.parquet", "quoted.csv.gz", "t.npz"):
        same_model(lvq, name, *flags, memory=["--memory", "1M"])
    same_model(lvq, "t.csv", *flags, streamed=["-", *flags], input=Path("t.csv").read_bytes())


def test_a_bad_cell_far_down_is_named(lvq):
    frame = blobs(rows=100_000).astype({"m2": object})
    frame.loc[98_765, "m2"] = "1.2.3"
    frame.to_csv("t.csv", index=False)
    assert 'row 98766, column "m2"' in lvq.error("train", "t.csv", *TINY)


def write_parts(frame, encode=str.encode, **how):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, rows in enumerate([frame[:0], *(frame[start : start + 130] for start in range(0, len(frame), 130))]):
        Path(f"parts/part-{number}.csv").write_bytes(encode(rows.to_csv(index=False, **how)))


@pytest.mark.parametrize(
    ("encode", "header"),
    [
        (str.encode, True),
        (str.encode, False),
        (lambda text: gzip.compress(text.encode()), True),
        (lambda text: text.replace("\n", "\r\n").strip().encode("utf-8-sig"), True),
    ],
)
def test_a_folder_of_text_parts_is_one_table(lvq, encode, header):
    frame = blobs(rows=1500, gap=1)
    frame.to_csv("t.csv", index=False, header=header)
    write_parts(frame, encode, header=header)
    same_model(lvq, "t.csv", streamed=["parts"])
    assert lvq.csv("predict", "held.json", "parts") == lvq.csv("predict", "held.json", "t.csv")


def test_files_that_are_no_parts_of_one_table_are_refused(lvq):
    frame = blobs(rows=300)
    write_parts(frame)
    frame[["m2", "m1", "m3", "class"]].to_csv("parts/part-7.csv", index=False)
    error = lvq.error("train", "parts")
    assert "its header differs" in error and "part-7.csv" in error
    os.rename("parts/part-7.csv", "parts/test.csv")
    assert "test.csv: its name differs" in lvq.error("train", "parts")
    for name in ("train", "test"):
        Path("study", name).mkdir(parents=True)
        frame.to_csv(f"study/{name}/data.csv", index=False)
    assert "its name differs from test/data.csv" in lvq.error("train", "study")


def test_the_parts_that_two_spark_jobs_have_written_are_one_table(lvq):
    Path("parts").mkdir()
    for job in ("0fa1b2c3-4d5e", "9e8d7c6b-5a4f"):
        blobs(rows=100).to_csv(f"parts/part-00000-{job}-c000.csv", index=False)
    assert lvq.json("train", "parts")["rows"] == 200


def test_a_test_file_that_lies_among_the_parts_is_pointed_out(lvq):
    Path("study").mkdir()
    frame = blobs(rows=600)
    frame[::2].to_parquet("study/train.parquet", index=False)
    frame[1::2].to_parquet("study/test.parquet", index=False)
    said = lvq.run("train", "study", "--test", "study/test.parquet").stderr
    assert "2 files, test.parquet to train.parquet, are read as the parts" in said and "are training rows too" in said
    assert "training rows too" not in lvq.run("train", "study/train.parquet", "--test", "study/test.parquet").stderr


def test_a_header_of_wavelengths_is_never_a_row(lvq):
    frame = spectra(rows=300)
    frame.to_csv("t.csv", index=False)
    write_parts(frame, lambda text: f"# exported with {len(text)} bytes\n{text}".encode())
    same_model(lvq, "t.csv", "--epochs", 2, streamed=["parts", "--epochs", 2])
    spectra(axis=range(851, 931, 2)).to_csv("parts/part-9.csv", index=False)
    assert "part-9.csv: its header differs" in lvq.error("train", "parts")


def test_parts_that_split_has_cut_share_the_first_header(lvq):
    lines = blobs(rows=1500, gap=1).to_csv(index=False).splitlines(keepends=True)
    Path("t.csv").write_text("".join(lines))
    Path("parts").mkdir()
    for name, part in {"xaa": lines[:30], "xab": lines[30:900], "xac": lines[900:]}.items():
        Path("parts", name).write_text("".join(part))
    same_model(lvq, "t.csv", streamed=["parts"])


def test_a_few_features_of_a_large_file_stay_in_memory(lvq):
    blobs(rows=1500, width=30).to_csv("t.csv", index=False)
    done = lvq.run("train", "t.csv", "--features", "m1,m2", "--memory", "100K", "--report", "r.html", "--json")
    assert "streamed" not in done.stderr and json.loads(done.stdout)["accuracy"] > 0.99


def test_validation_is_the_same(lvq):
    messy().to_csv("t.csv", index=False)
    flags = ["validate", "t.csv", "--epochs", 3, "--group", "person", "--permutations", 1, "--against=--model lvq1"]
    assert lvq.json(*flags, *TINY, "--predictions", "a.csv") == lvq.json(*flags, "--predictions", "b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize("arguments", ["train --report r.html", "validate --compare", "markers"])
def test_what_needs_the_whole_table_says_so(lvq, arguments):
    blobs(rows=1500).to_csv("t.csv", index=False)
    assert "needs all the rows in memory" in lvq.error(*arguments.split(), "t.csv", *TINY)


@pytest.mark.parametrize("size", ["0", "200", "lots", "-1G", "1e99G"])
def test_a_size_needs_a_unit(lvq, size):
    assert "such as 200M" in lvq.error("train", "builtin:iris", f"--memory={size}")


@pytest.fixture(scope="module")
def long_table(tmp_path_factory):
    """160 MB of numbers. The best possible accuracy is Φ(1) = 84.13 %."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("long") / "t.npy"
    cells = random.standard_normal((500_000, 41), np.float32)
    cells[:, -1] = np.arange(len(cells)) % 2
    cells[:, 0] += 2 * cells[:, -1]
    np.save(path, cells)
    return path


def peak(*arguments):
    return int(subprocess.check_output([sys.executable, "-S", "-c", PEAK, BINARY, *map(str, arguments)]))


@on_linux
@pytest.mark.parametrize("model", ["glvq", "grlvq"])
def test_the_rows_are_held_once_or_not_at_all(lvq, long_table, model):
    flags = ["train", long_table, "--model", model, "--epochs", 1]
    assert 160e6 < peak(*flags, "-o", "held.json") < 1.3 * 160e6 + 50e6
    assert peak(*flags, "-o", "streamed.json", "--memory", "80M") < 80e6
    assert Path("streamed.json").read_text() == Path("held.json").read_text()


@on_linux
def test_an_archive_is_read_in_place_but_its_checksum_is_verified(lvq, long_table):
    cells = np.load(long_table).astype(float)
    np.savez("t.npz", X=cells[:, :-1], y=cells[:, -1])
    assert peak("train", "t.npz", "--model", "glvq", "--epochs", 1) < 1.3 * 160e6 + 50e6
    with open("t.npz", "r+b") as file:
        file.seek(100_000_000)
        file.write(bytes(8))
    assert "checksum" in lvq.error("train", "t.npz")


@on_linux
def test_a_table_that_does_not_fit_is_streamed_without_the_flag(lvq, long_table):
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (150_000_000,) * 2)}
    done = lvq.run("train", long_table, "--model", "glvq", "--epochs", 1, "--json", **limit)
    assert "more than half of the free memory" in done.stderr
    assert json.loads(done.stdout)["accuracy"] == pytest.approx(0.8413, abs=0.003)


def test_a_long_validation_scores_a_sample_and_says_so(lvq, long_table):
    done = lvq.run("validate", long_table, "--model", "glvq", "--epochs", 0, "--folds", 2, "--memory", "80M", "--json")
    found = json.loads(done.stdout)
    assert (
        "125000 of the 500000 are scored, the same share of each class, which leaves 62500 of the rarest class"
        in done.stderr
    )
    assert (found["rows"], np.sum(found["confusion"])) == (500_000, 125_000)
    assert found["accuracy"]["mean"] == pytest.approx(0.8413, abs=0.005)


def test_rows_that_are_scaled_as_they_are_read_give_the_model_of_a_copy():
    """Rows that lie column by column cannot be read so, and get a prepared copy."""
    frame = blobs(rows=60_000, width=40, gap=0.2)
    x, y = np.ascontiguousarray(frame.iloc[:, :-1]), frame["class"]
    x[::9, 3], x[7, 5] = np.nan, 1e9
    for settings in ({"scale": "robust"}, {"impute": "none", "validation": 0.1}):
        with pytest.warns(UserWarning):
            models = [
                lvqkit.GRLVQ(max_iter=2, optimizer="waypoint", **settings).fit(rows, y)
                for rows in (x, np.asfortranarray(x))
            ]
        assert models[0].history_["cost"][-1] < models[0].history_["cost"][0]
        np.testing.assert_allclose(models[0].prototypes_, models[1].prototypes_, atol=1e-9)
        np.testing.assert_allclose(models[0].history_["cost"], models[1].history_["cost"], atol=1e-9)


@pytest.mark.parametrize(
    ("model", "origin", "tolerance"),
    [
        (lvqkit.GMLVQ(rank=3), 5, 1e-9),
        (lvqkit.GMLVQ(rank=3), 1e9, 1e-9),
        (lvqkit.GMLVQ(rank=3, gradient="reverse", validation=0.05), 5, 1e-9),
        (lvqkit.LGMLVQ(rank=3, optimizer="adam", batch_size=5000), 5, 1e-9),
        (lvqkit.GRLVQ(), 5, 1e-9),
        (lvqkit.GMLVQ(rank=3, precision="f32"), 2, 1e-4),
        (lvqkit.GMLVQ(rank=3, precision="f32"), 1e5, 1e-4),
    ],
    ids=repr,
)
def test_a_metric_that_takes_over_the_scaling_gives_the_model_of_a_copy(model, origin, tolerance):
    """Far from 0, the table's own cells would have too few digits for that. These rows are too few for a warm-up."""
    random, y = np.random.default_rng(0), np.arange(30_000) % 3
    x = random.standard_normal((len(y), 150)) + 0.15 * random.standard_normal((3, 150))[y] + origin
    x *= 10 ** random.uniform(-3, 3, 150)
    model = clone(model).set_params(max_iter=3, temperature_from="training")
    own, copied = (clone(model).fit(rows, y) for rows in (x, np.asfortranarray(x)))
    assert own.history_["cost"][-1] < own.history_["cost"][0]
    # A cell near 1e9 is itself known only to 1e-7.
    np.testing.assert_allclose(own.history_["cost"], copied.history_["cost"], atol=max(tolerance, 1e-16 * origin))


def test_a_gap_is_found_in_a_row_that_weighs_next_to_nothing():
    frame = blobs(rows=30_000, width=80, gap=0.1)
    x, y, weights = np.ascontiguousarray(frame.iloc[:, :-1]), frame["class"], np.ones(len(frame))
    x[5, 3], weights[5] = np.nan, 1e-12
    costs = [
        lvqkit.GRLVQ(max_iter=2).fit(rows, y, sample_weight=weights).history_["cost"]
        for rows in (x, np.asfortranarray(x))
    ]
    np.testing.assert_allclose(*costs, atol=1e-9)


@on_linux
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_full_disk_gets_a_clear_error(lvq, name):
    frame = blobs(rows=100_000)
    frame.to_csv(name, index=False) if name == "t.csv" else frame.to_parquet(name)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000,) * 2)}
    error = lvq.run("train", name, *TINY, "-o", "m.json", code=1, **limit).stderr
    assert "cannot write the table's cache" in error and "TMPDIR" in error and not Path("m.json").exists()
    error = lvq.run("train", name, *TINY, code=1, env=os.environ | {"TMPDIR": "nowhere"}).stderr
    assert "cannot create the table's cache in nowhere" in error


@on_linux
def test_no_cache_outlives_even_a_kill(lvq, long_table):
    Path("cache").mkdir()
    folder = str(Path("cache").resolve())
    with lvq.start("train", long_table, *TINY, "--optimizer", "sgd", env=os.environ | {"TMPDIR": folder}) as running:
        while b"streamed" not in running.stderr.readline():
            assert running.poll() is None
        assert any(os.readlink(file).startswith(folder) for file in Path(f"/proc/{running.pid}/fd").iterdir())
        running.send_signal(signal.SIGKILL)
    assert os.listdir(folder) == []


def test_a_fit_to_many_rows_takes_its_first_steps_on_a_sample():
    """Only the difference of two noisy features tells the class, which the start cannot know. At best Φ(2) is right."""
    random, y = np.random.default_rng(0), np.arange(60_000) // 30_000
    x = 20 * random.standard_normal((len(y), 1)) + random.standard_normal((len(y), 2)) + np.outer(y, [4 * 2**0.5, 0])
    assert lvqkit.GMLVQ(max_iter=0).fit(x, y).score(x, y) < 0.7
    assert lvqkit.GMLVQ(max_iter=1).fit(x, y).history_["accuracy"][0] == pytest.approx(0.977, abs=0.005)
    assert lvqkit.GMLVQ(max_iter=1).fit(x[::2], y[::2]).history_["accuracy"][0] < 0.7
