import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import medleaf

pytestmark = pytest.mark.slow

FIND = """
import numpy as np
from medleaf.runtime import arrays
rows, _ = arrays.HashIndex(np.arange(9, dtype=np.uint32)).find(np.array([7], np.uint32))
print(rows)
"""


def run(cache, first=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DEBUG_CACHE": "1"}
    output = subprocess.check_output([sys.executable, "-c", first + FIND], env=environment, text=True)
    return output.splitlines()[-1], "data loaded" in output


def test_a_damaged_cache_is_written_anew(tmp_path):
    assert run(tmp_path) == ("[7]", False)
    [index] = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert [run(tmp_path) for _ in range(3)] == [("[7]", False), ("[7]", False), ("[7]", True)]


def test_a_full_disk_costs_only_the_cache(tmp_path):
    assert run(tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == ("[7]", False)
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_disk_that_fills_during_an_upgrade_does_not_revive_the_old_code(tmp_path):
    def answer(source, first=""):
        command = [sys.executable, "-B", "-c", f"{first}\nimport loop; print(loop.answer())"]
        if source:
            (tmp_path / "loop.py").write_text(f"from medleaf.runtime.compiled import compiled\n@compiled\n{source}")
        return int(subprocess.check_output(command, cwd=tmp_path))

    assert answer("def answer(): return 1") == 1
    [code] = tmp_path.rglob("*.nbc")
    room = code.stat().st_size // 2  # Enough for the index alone.
    nearly_full = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert [answer("def answer(): return 1000", nearly_full), answer(None)] == [1000, 1000]


def test_a_change_to_a_module_that_loops_import_compiles_them_anew(tmp_path):
    shutil.copytree(
        Path(medleaf.__file__).parent, tmp_path / "medleaf", ignore=shutil.ignore_patterns("starters", "__pycache__")
    )
    imports = "from medleaf.runtime.compiled import compiled\nfrom medleaf.text.new import N"
    (tmp_path / "loop.py").write_text(f"{imports}\n@compiled\ndef answer(): return N")
    script = "import loop, medleaf.runtime.compiled as c; print(loop.answer(), c.is_first_run())"
    for value, expected in ((1, "1 True"), (1, "1 False"), (1000, "1000 True")):
        (tmp_path / "medleaf" / "text" / "new.py").write_text(f"N = {value}")
        assert (
            subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).strip() == expected
        )
