import pytest

from qpsvm import datasets
from qpsvm.cli import main


@pytest.fixture
def funds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    datasets.funds().frame().to_csv("funds.csv", index=False)
    return ["derive", "-t", "0", "-c", "inf", "funds.csv"]


def test_a_table_gives_fractions_and_its_own_names(funds, capsys):
    assert main([*funds, "--positive", "bad"]) == 0
    printed = capsys.readouterr().out
    assert "(1000/101, −10/101)" in printed
    assert "yearly return (%)" in printed


def test_a_libsvm_file_for_regression(tmp_path, capsys):
    (tmp_path / "line").write_text("1\n2 1:1\n3 1:2\n6 1:3\n5 1:4\n")
    assert main(["derive", "-s", "3", "-t", "0", "-p", "0.5", str(tmp_path / "line")]) == 0
    assert "f(x) = x + 3/2" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "form"), [("a.tex", "latex"), ("a.md", "markdown"), ("a.txt", "text")])
def test_a_file_holds_what_its_format_prints(funds, tmp_path, capsys, name, form):
    assert main([*funds, "-o", name]) == main([*funds, "--format", form]) == 0
    assert (tmp_path / name).read_text("utf-8") == capsys.readouterr().out


@pytest.mark.parametrize(
    ("more", "message"),
    [(["-o", "funds.csv"], "overwrite the input"), (["-o", "a.pdf"], ".md or .tex"), (["-s", "1"], "-s 0")],
)
def test_refusals_write_nothing(funds, tmp_path, capsys, more, message):
    before = (tmp_path / "funds.csv").read_bytes()
    assert main(funds + more) == 1
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_trace_on_given_pairs(tmp_path, capsys):
    (tmp_path / "three").write_text("+1 1:3 2:3\n+1 1:4 2:3\n-1 1:1 2:1\n")
    command = ["derive", "-t", "0", "-c", "inf", str(tmp_path / "three")]
    assert main([*command, "--pair", "2,3", "--pair", "1,2"]) == 0
    assert "36/169" in capsys.readouterr().out
    assert main([*command, "--trace", "--format", "markdown"]) == 0
    assert "meet at 1/4" in capsys.readouterr().out
    assert main([*command, "--pair", "0,1"]) == 1
    assert "Rows count from 1" in capsys.readouterr().err


def test_sections(funds, capsys):
    assert main([*funds, "--sections", "1,3"]) == 0
    printed = capsys.readouterr().out
    assert "3. The primal problem" in printed
    assert "101" not in printed
