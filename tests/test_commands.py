"""The habits of every command, and what each prints."""

import json
import os
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from conftest import ROOT, embedded


def test_train_and_evaluate_agree(lvq, iris):
    trained = lvq.json("train", "iris.csv", "--test", "iris.csv")
    assert trained["accuracy"] == trained["test_accuracy"] == lvq.json("evaluate", "iris.json", "iris.csv")["accuracy"]
    assert trained["cost"] == pytest.approx(lvq.json("grad", "compute", "iris.json", "iris.csv")["cost"], abs=1e-13)
    assert len(trained["history"]["cost"]) == trained["epochs"] + 1


@pytest.mark.parametrize("name", ["wine", "wdbc"])
def test_scores_agree_with_scikit_learn(lvq, name):
    frame = embedded(name).iloc[:, [1, 2, -1]].round(0)
    frame.to_csv("rough.csv", index=False)
    lvq.run("train", "rough.csv", "-o", "m.json")
    scores, predicted = (
        lvq.json("evaluate", "m.json", "rough.csv"),
        lvq.csv("predict", "m.json", "rough.csv", "--proba"),
    )
    truth, labels = frame["class"], [row["prediction"] for row in predicted]
    proba = np.array([[float(row[f"p_{c}"]) for c in scores["classes"]] for row in predicted])
    auc = metrics.roc_auc_score(truth, proba[:, 1] if name == "wdbc" else proba, multi_class="ovr")
    assert scores["confusion"] == metrics.confusion_matrix(truth, labels).tolist()
    assert scores["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, labels), abs=1e-12)
    assert scores["auc"] == pytest.approx(auc, abs=1e-12)
    low, high = scores["intervals"]["accuracy"]
    binomial = 2 * 1.96 * np.sqrt(scores["accuracy"] * (1 - scores["accuracy"]) / len(frame))
    assert high - low == pytest.approx(binomial, rel=0.15)


def test_show_gives_prototypes_in_the_tables_units(lvq, iris):
    lvq.run("train", "iris.csv", "--init", "mean", "--epochs", 0, "-o", "m.json")
    shown = lvq.json("show", "m.json")
    np.testing.assert_allclose(shown["prototypes"], iris.groupby("class").mean())
    np.testing.assert_allclose(shown["relevances"], [[0.25] * 4])


def test_show_names_a_prototype_that_wins_no_row(lvq, iris):
    lvq.run("train", "iris.csv", "--init", "mean", "--prototypes", "setosa=2", "--epochs", 0, "-o", "m.json")
    assert "Prototype 2 (setosa) wins no row" in lvq.run("show", "m.json").stdout


def test_a_new_file_is_matched_by_name(lvq, iris):
    expected = lvq.csv("predict", "iris.json", "iris.csv", "--proba")
    iris.iloc[:, ::-1].assign(extra="note").to_csv("turned.csv", index=False)
    iris.iloc[:, :4].to_csv("bare.csv", index=False, header=False)
    iris.drop(columns="petal_width").to_csv("short.csv", index=False)
    assert lvq.csv("predict", "iris.json", "turned.csv", "--proba") == expected
    assert lvq.csv("predict", "iris.json", "-", "--proba", input=Path("bare.csv").read_bytes()) == expected
    assert '"petal_width"' in lvq.error("predict", "iris.json", "short.csv")


def test_a_row_of_gaps_only_is_flagged(lvq, iris):
    Path("new.csv").write_text(",".join(iris.columns[:4]) + "\n5.1,,1.4,0.2\n,,,\nNA,NA,NA,NA\n")
    assert [row["prediction"] for row in lvq.csv("predict", "iris.json", "new.csv")] == ["setosa", "", ""]
    assert "get no class: 2" in lvq.run("predict", "iris.json", "new.csv").stderr


def test_winner_order_ranks_every_prototype(lvq, iris):
    first = lvq.json("predict", "iris.json", "iris.csv", "--winner-order")["predictions"][0]
    assert [first["prediction"], first["rank_1"], first["rank_2"], first["rank_3"]] == ["setosa", 1, 2, 3]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--model glvq --penalty 0.5", "--penalty has no effect on glvq"),
        ("--model grlvq --rank 2", "--rank has no effect"),
        ("--metric-per class", "lgrlvq, lgmlvq"),
        ("--learning-rate 0.1", "--optimizer sgd, adam, adadelta"),
        ("--model lvq1 --optimizer adam", "--optimizer has no effect on lvq1"),
        ("--optimizer lbfgs --dropconnect 0.1", "--dropconnect does not work"),
        ("--cost likelihood --steepness 2", "--steepness"),
        ("--patience 3", "--validation"),
        ("--steepness -1", "--steepness is -1"),
        ("--penalty nan", "--penalty is NaN"),
        ("--prototypes a=x", "--prototypes"),
        ("--class-weight rose=2", '"setosa"'),
        ("--init nowhere", "--init"),
        ("--label Class", 'did you mean "class"'),
        ("--optimizer sgd --learning-rate 1e9", "diverged"),
        ("--distance sum((x-w)**2)", "sum((x-w)**2)\n              ^"),
        ("--gradient numeric --epochs 1000000000", "past the limit of a day"),
    ],
)
def test_wrong_usage_names_the_flag_and_leaves_no_model(lvq, flags, expected):
    assert expected in lvq.error("train", "builtin:iris", "-o", "m.json", *flags.split())
    assert os.listdir() == []


def test_an_output_never_replaces_an_input(lvq, iris):
    os.link("iris.csv", "same.csv")
    before = Path("iris.csv").read_bytes()
    assert "also an input" in lvq.error("train", "iris.csv", "-o", "./same.csv")
    assert "also an input" in lvq.error("predict", "iris.json", "iris.csv", "-o", "iris.json")
    assert Path("iris.csv").read_bytes() == before
    assert "cannot write" in lvq.run("train", "iris.csv", "-o", "nowhere/m.json", code=1).stderr


def test_a_failed_or_killed_write_leaves_the_earlier_output_whole(lvq, iris):
    Path("out.csv").write_text("earlier")
    many = pd.concat([iris] * 1500).to_csv(index=False)
    Path("bad.csv").write_text(many + "1,2,oops,4,setosa\n")
    assert 'row 225001, column "petal_length"' in lvq.error("predict", "iris.json", "bad.csv", "-o", "out.csv")
    assert sorted(os.listdir()) == ["bad.csv", "iris.csv", "iris.json", "out.csv"]
    with lvq.start("predict", "iris.json", "-", "-o", "out.csv", stdin=-1) as process:
        process.stdin.write(many.encode())
        process.stdin.flush()
        assert any(path.stat().st_size for path in Path().glob(".lvq-*")), "it streams"
        process.kill()
    assert Path("out.csv").read_text() == "earlier"


def test_a_closed_pipe_is_no_error(lvq, iris):
    pd.concat([iris] * 100).to_csv("many.csv", index=False)
    with lvq.start("predict", "iris.json", "many.csv") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_keeps_the_best_model(lvq):
    flags = ["--optimizer", "adam", "--epochs", 10_000_000, "--prototypes", "setosa=1,rose=1", "--json"]
    with lvq.start("train", "builtin:iris", "-o", "m.json", *flags) as process:
        while b"rose" not in process.stderr.readline():
            assert process.poll() is None
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["stop"], result["cost"]) == (0, "interrupted", min(result["history"]["cost"]))
    assert lvq.json("evaluate", "m.json", "builtin:iris")["accuracy"] == result["accuracy"]


def test_formulas_stay_text_in_a_spreadsheet(lvq):
    Path("t.csv").write_text("id,a,class\n=1+1,0,-1\n@x,1,-1\n+z,5,=B\n-7,6,=B\n")
    lvq.run("train", "t.csv", "-o", "m.json")

    def cells(rows):
        return [row[key] for row in rows for key in ("id", "prediction")]

    written = ["=1+1", "-1", "@x", "-1", "+z", "=B", "-7", "=B"]
    assert cells(lvq.csv("predict", "m.json", "t.csv")) == ["'=1+1", "-1", "'@x", "-1", "'+z", "'=B", "-7", "'=B"]
    assert cells(lvq.csv("predict", "m.json", "t.csv", "--verbatim")) == written
    assert cells(lvq.json("predict", "m.json", "t.csv")["predictions"]) == written


def test_grad_compare_measures_every_method(lvq):
    case = ROOT / "tests" / "data" / "golden" / "lgmlvq"
    files = ["grad", "compare", case / "model.json", case / "data.csv"]
    double = lvq.json(*files, "--train", "--optimizer", "sgd", "--epochs", 20)
    single = lvq.json(*files, "--precision", "f32", "--sweep")
    for name, report in double["methods"].items():
        assert report["error"] < (1e-7 if name == "numeric" else 1e-12) < single["methods"][name]["error"] < 1e-2
        assert report["seconds"] > 0 and report["peak_bytes"] > 0
        assert double["paths"][name]["parameter_gap"] < 1e-6
    assert double["paths"]["numeric"]["parameter_gap"] > double["paths"]["reverse"]["parameter_gap"]
    assert len(double["methods"]) == 5 and len(single["sweep"]) == 28


def test_a_slow_method_says_how_long_it_takes(lvq):
    assert "will take" in lvq.run("train", "builtin:iris", "--gradient", "forward", "--epochs", 2).stderr


def test_grad_trace_of_a_formula_and_of_a_row(lvq, iris):
    traced = lvq.json("grad", "trace", "(y - x*w)^2", "--at", "y=5,x=2,w=1", "--dot", "g.dot", "--svg", "g.svg")
    assert (traced["value"], traced["gradient"]) == (9, {"y": 6, "x": -6, "w": -12})
    assert [step["tangent"] for step in traced["steps"]] == [0, 1, 0, 1, -1, -6]
    assert "u2 = y - u1" in ElementTree.parse("g.svg").getroot().itertext() and "n4 -> n5" in Path("g.dot").read_text()
    assert lvq.json("grad", "trace", "-sum(P @ v)", "--at", "P=[[1,2],[3,4]],v=[1,1]")["gradient"]["v"] == [-4, -6]
    assert "not finite" in lvq.error("grad", "trace", "log(x)", "--at", "x=-1")

    iris.iloc[[70]].to_csv("one.csv", index=False)
    row, whole = (
        lvq.json("grad", "trace", "iris.json", "iris.csv", "--row", 71),
        lvq.json("grad", "compute", "iris.json", "one.csv"),
    )
    np.testing.assert_allclose(row["gradient"]["Omega"], whole["gradient"]["omega"][0], atol=1e-12)


def test_stability_per_row_adds_up_to_the_summary(lvq, iris):
    results = lvq.json("stability", "iris.json", "iris.csv", "--p", "0.5,0.01", "--per-row", "rows.csv")["results"]
    rows = pd.read_csv("rows.csv")
    assert list(rows.columns) == ["row", "p", "prediction", "stability", "agreement"]
    for result in results:
        part = rows[rows.p == result["p"]].reset_index()
        assert result["stability"]["mean"] == pytest.approx(part.stability.mean())
        assert result["by_class"]["setosa"]["agreement"]["mean"] == pytest.approx(part.agreement[:50].mean())
        auroc = metrics.roc_auc_score(part.prediction == iris["class"], part.stability)
        assert result["error_detection"]["stability"]["auroc"] == pytest.approx(auroc)


@pytest.mark.parametrize("score", ["probability", "margin", "stability", "agreement"])
def test_a_calibrated_model_abstains(lvq, score):
    frame = embedded("wdbc").iloc[:, [0, 1, 4, -1]]
    frame[::2].to_csv("train.csv", index=False)
    frame[1::2].to_csv("held.csv", index=False)
    lvq.run("train", "train.csv", "-o", "m.json")
    promises = ["--max-error", 0.04, "--score", score, "--coverage", 0.97, "--outliers", 0.01]
    assert "warning" not in lvq.run("calibrate", "m.json", "held.csv", "-o", "c.json", *promises).stderr
    rows, scores = lvq.csv("predict", "c.json", "held.csv"), lvq.json("evaluate", "c.json", "held.csv")
    assert 0 < scores["rejected"] == np.mean([row["rejected"] == "true" for row in rows])
    assert scores["accepted_accuracy"] >= 0.96 > scores["accuracy"] and scores["set_coverage"] >= 0.97
    assert "benign|malignant" in {row["set"] for row in rows}
    frame[:1].assign(mean_radius=500).to_csv("far.csv", index=False)
    assert lvq.csv("predict", "c.json", "far.csv")[0]["outlier"] == "true"

    promises = ["--specificity", 0.99, "--positive", "benign"]
    assert "trained on" in lvq.run("calibrate", "m.json", "train.csv", "-o", "s.json", *promises).stderr
    assert lvq.json("evaluate", "s.json", "train.csv")["specificity"] >= 0.99


@pytest.mark.parametrize("flags", ["", "--model lgmlvq", "--distance manhattan", "--model mln --transform log"])
def test_a_counterfactual_flips_when_it_is_predicted(lvq, iris, flags):
    lvq.run("train", "iris.csv", "-o", "m.json", *flags.split())
    explained = lvq.json("explain", "m.json", "iris.csv", "--row", 60)
    pd.DataFrame([explained["counterfactual"]["values"]]).to_csv("flip.csv", index=False)
    flipped = lvq.csv("predict", "m.json", "flip.csv")[0]["prediction"]
    assert flipped == explained["counterfactual"]["class"] != explained["prediction"]
    says_none = "no certificate" in lvq.run("explain", "m.json", "iris.csv", "--row", 60).stdout
    assert (explained["radius"] is None) == says_none == ("lgmlvq" in flags or "manhattan" in flags)


def test_stability_keeps_a_formula_inside_its_domain(lvq):
    lvq.run("train", "builtin:iris", "--distance", "sum((x-w)^2/(x+w))", "--scale", "none", "-o", "m.json")
    assert lvq.json("stability", "m.json", "builtin:iris", "--draws", 50)["results"][0]["agreement"]["mean"] > 0.9


def test_a_formula_that_cannot_learn_gets_a_notice(lvq):
    assert (
        "could not move"
        in lvq.run("train", "builtin:iris", "--distance", "sum(a^2*(x-w)^2)", "--param", "a[n]=0").stderr
    )
    assert "must rise" in lvq.run("train", "builtin:iris", "--activation", "-mu").stderr
