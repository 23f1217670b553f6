from pathlib import Path

import pytest
from matplotlib.figure import Figure

from qpsvm import datasets
from qpsvm.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    datasets.funds(outlier=True).frame().to_csv("funds.csv", index=False)
    Path("line").write_text("-1 1:-0.2 3:5\n1 1:0.4\n1 1:0.6 2:1\n-1 1:1.2\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("boundary funds.csv -t 0 -c 10 --title $^$", ["yearly return (%)", "good", "α = C", r"\$^\$"]),
        ("boundary funds.csv -s 2 --standardise --stretch", ["boundary, f = 0"]),
        ("boundary line --features 3,1", ["feature 3|feature 1"]),
        ("tube funds.csv --target risk --drop rating -p 0.05", ["|risk|", "ε = 0.05"]),
        ("hulls funds.csv", ["nearest points, 0.0868 apart"]),  # 2 / |w| for w = (−760, −4) / 33
        ("lift line --features 1", ["(feature 1)²"]),
        ("path funds.csv -t 0 --show weights --standardise", ["weight", "risk"]),
        ("scores funds.csv -v 2", ["accuracy", "test folds"]),
        ("roc funds.csv --kernels linear,rbf --positive bad -v 2", ["linear (AUC", "rbf (AUC"]),
        ("predicted funds.csv --target risk --drop rating -v 2", ["rbf (RMSE"]),
        ("smo funds.csv -t 0", ["dual"]),
        ("smo funds.csv --step 2", ["Step 2"]),
        ("losses -s 3 -p 1", ["ε = 1"]),
    ],
)
def test_each_picture(line, words, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    assert main(["plot", *line.split(), "-o", "out.png"]) == 0
    ax = figures[0].axes[0]
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    text = "|".join([ax.get_xlabel(), ax.get_ylabel(), ax.get_title(), *legend])
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_each_format(name, start):
    assert main(["plot", "boundary", "funds.csv", "-o", name]) == 0
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("boundary", "needs a data file"),
        ("losses line", "takes no data"),
        ("boundary line", "needs 2 features, not 3"),
        ("boundary funds.csv --features risk,size", "no feature"),
        ("boundary funds.csv --features risk,1", "twice"),
        ("boundary funds.csv -s 3", "Use -s c_svc"),
        ("boundary funds.csv -t 4", "needs the features"),
        ("boundary funds.csv --step 0", "--step is for smo"),
        ("tube funds.csv", "holds text"),
        ("roc funds.csv --target risk --drop rating", "not whole numbers"),
        ("roc funds.csv --kernels rbf,cubic", "cubic"),
        ("boundary funds.csv -o funds.csv", "would overwrite"),
        ("boundary funds.csv -o out.txt", "no kind of picture"),
    ],
)
def test_a_refusal_is_one_line_and_loses_nothing(line, message, capsys):
    Path("out.png").write_text("earlier")
    assert main(["plot", "-o", "out.png", *line.split()]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert Path("out.png").read_text() == "earlier"
