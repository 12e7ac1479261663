import os
import subprocess
import sys

FIND = """
import numpy as np
from medleaf import arrays
rows, _ = arrays.HashIndex(np.arange(9, dtype=np.uint32)).find(np.array([7], np.uint32))
print(rows, len(arrays._find.stats.cache_hits))
"""


def run(cache, first=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.check_output([sys.executable, "-c", first + FIND], env=environment, text=True).strip()


def test_a_damaged_cache_is_written_anew(tmp_path):
    assert run(tmp_path) == "[7] 0"
    [index] = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert [run(tmp_path), run(tmp_path)] == ["[7] 0", "[7] 1"]


def test_a_full_disk_costs_only_the_cache(tmp_path):
    assert run(tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == "[7] 0"
    assert not list(tmp_path.rglob("*.nbc"))
