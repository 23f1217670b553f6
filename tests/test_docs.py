"""The code in the README and in docs/ runs, and prints what the page says it prints."""

import pytest

from tests import pages


@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")  # pages show such fits
@pytest.mark.parametrize(
    "page",
    [page for page in pages.PAGES if pages.blocks(page)],
    ids=lambda page: page.relative_to(pages.ROOT).as_posix(),
)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QPSVM_DATA", raising=False)
    for block, printed in pages.run(page):
        if block.output is not None:
            assert printed == block.output, f"{page}:{block.line} prints something else"


@pytest.fixture
def run_text(tmp_path, monkeypatch):
    def run(text):
        (tmp_path / "page.md").write_text(text)
        return pages.run(tmp_path / "page.md")

    monkeypatch.chdir(tmp_path)
    return run


def test_blocks_share_names_and_files(run_text):
    text = "```python\nx = 7\n```\n```bash\necho 6 > n\n```\n"
    text += "- a\n  ```python\n  print(x * int(open('n').read()))\n  ```\n"
    block, printed = run_text(text + "\n```text output\n41\n```\n")[-1]
    assert (printed, block.output) == ("42\n", "41\n")


@pytest.mark.parametrize(
    "text", ["```python\n1 / 0\n```", "```bash\nfalse\ntrue\n```", "```bash\npytest --no-such\n```"]
)
def test_a_broken_block_fails(run_text, text):
    with pytest.raises((ZeroDivisionError, RuntimeError), match=r"page\.md:1"):
        run_text(text)


def test_only_installing_and_testing_are_exempt():
    code = 'python -m pip install . && qpsvm check\npip install ".[test]" && pytest\nqpsvm train pytest'
    assert (
        pages.INSTALL_OR_TEST.sub("true ", code) == "true && qpsvm check\ntrue && true \nqpsvm train pytest"
    )
