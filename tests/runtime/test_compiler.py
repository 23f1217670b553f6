import subprocess
import sys

import numba
import pytest

from qpsvm.runtime import compiler
from tests.pages import ROOT

HEAD = f"import sys; sys.path.append({str(ROOT)!r})\nfrom qpsvm.runtime.compiler import compiled, inner\n"


def test_code_compiles_where_no_cache_can_be_written():
    namespace = {}
    exec("def twice(x): return 2 * x", namespace)  # with no file, Numba finds no place for a cache
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(namespace["twice"], cache=True)
    assert compiler.compiled(namespace["twice"])(4) == 8


def test_cached_code_is_reused_until_a_function_in_another_file_changes(tmp_path):
    caller = "from callee import g\n@compiled\ndef f(): return g()\nprint(f(), len(f.stats.cache_hits))"
    (tmp_path / "caller.py").write_text(HEAD + caller)

    def run(value):
        (tmp_path / "callee.py").write_text(HEAD + f"@inner\ndef g(): return {value}")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "caller.py"], text=True).strip()

    assert [run(1), run(1), run(2)] == ["1 0", "1 1", "2 0"]
