import os
import subprocess
import sys

# Numba's own setting for where it may cache: here only in notebooks, which is as if no folder could be written to.
NO_CACHE = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
CODE = """
import numpy as np
import eidformat.wfl.tiles.tile
from eidformat.wfl.kernels.burg import fill_taps
fill_taps(np.zeros(1, np.int64), np.zeros((2, 2)))
print(fill_taps.stats.cache_path)
"""


def test_kernels_compile_where_no_cache_can_be_written():
    assert subprocess.check_output([sys.executable, "-c", CODE], env=os.environ | NO_CACHE).strip() == b"None"
