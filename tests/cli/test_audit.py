import json
from pathlib import Path

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qpsvm
from qpsvm.cli import main
from qpsvm.datasets import funds


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("three").write_text("# a comment\n+1 1:3 2:3\n+1 1:4 2:3\n-1 1:1 2:1\n")
    Path("right.json").write_text('{"alpha": [0.25, 0, 0.25], "b": -2}')
    funds(outlier=True).frame().to_csv("funds.csv", index=False)


def test_exit_status_and_the_files_own_line_numbers(capsys):
    assert main(["audit", "-c", "1", "right.json", "three"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert printed.startswith("Optimal")
    assert "numbered by their place in the file" in printed
    Path("early.json").write_text(json.dumps({"alpha": [0, 2 / 13, 2 / 13], "b": -23 / 13, "C": 1}))
    assert main(["audit", "--json", "early.json", "three"]) == 3
    assert json.loads(capsys.readouterr().out)["violators"][0]["name"] == "line 2"


@pytest.mark.parametrize("flags", ["-c 10", "-t 0 -c 10 -wgood 2", "-s 1"])
def test_a_model_of_a_table(flags):
    assert main(["train", *flags.split(), "funds.csv", "model"]) == 0
    assert main(["audit", "--tol", "1e-7", *flags.split(), "model", "funds.csv"]) == 0
    assert main(["audit", *(["-n", "0.2"] if "-s" in flags else ["-c", "1"]), "model", "funds.csv"]) == 3


def test_a_saved_pipeline():
    table = funds(outlier=True).frame()
    qpsvm.save(make_pipeline(StandardScaler(), qpsvm.SVC()).fit(table.iloc[:, :2], table.iloc[:, 2]), "saved")
    assert main(["audit", "saved", "funds.csv"]) == 0


def test_the_positive_class_can_be_named():
    Path("w.json").write_text(json.dumps({"w": [3280 / 901, -191 / 901], "b": -2607 / 4505, "C": 10}))
    assert main(["audit", "w.json", "funds.csv"]) == 3
    assert main(["audit", "--positive", "bad", "w.json", "funds.csv"]) == 0


def test_one_huge_index():
    Path("wide").write_text("+1 99000000:1\n-1 1:1\n")
    assert main(["train", "-t", "0", "wide", "model"]) == 0
    assert main(["audit", "model", "wide"]) == 0


def test_grading_a_class(capsys):
    sound = (Path(__file__).parents[1] / "verification" / "smo_variants.py").read_text(encoding="utf-8")
    Path("a.py").write_text(sound + "\nprint('imported')\n", encoding="utf-8")
    Path("b.py").write_text("def solve(:\n")
    assert main(["audit", "--json", "b.py", "a.py:smo", "a.py"]) == 3
    broken, right, unnamed = json.loads(capsys.readouterr().out)["solvers"]
    assert "SyntaxError" in broken["error"]
    assert right["passed"]
    assert right["n_passed"] == right["n_problems"] > 20
    assert "defines no 'solve'" in unnamed["error"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("right.json", 2, "and then its training data"),
        ("--seed 1 right.json three", 2, "are for solvers"),
        ("-c 1 a.py", 2, "battery's own problems"),
        ("missing.py", 1, "No such file"),
        ("three right.json", 1, "order of the arguments"),
        ("right.json funds.csv", 1, "3 entries"),
        ("cut.json three", 1, "not valid JSON"),
    ],
)
def test_mistakes(capsys, arguments, status, message):
    Path("cut.json").write_text('{"alpha": [')
    assert main(["audit", *arguments.split()]) == status
    assert message in capsys.readouterr().err
