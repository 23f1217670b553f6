import shlex

import pytest

from qpsvm.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder. Return its output or, if it `fails`, its one-line error."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        status, printed = main(shlex.split(line)), capsys.readouterr()
        run.stderr = printed.err
        assert bool(status) == fails, printed.err
        if not fails:
            return printed.out
        (error,) = (line for line in printed.err.splitlines() if not line.startswith("qpsvm: note"))
        assert "unexpected" not in error
        return error

    return run
