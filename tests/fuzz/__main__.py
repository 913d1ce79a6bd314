"""Fuzz one parser with atheris. From the tests folder: python -m fuzz eid|packets|eidm CORPUS -max_total_time=200

Repeat it on the same corpus for a longer run: atheris keeps the result of every comparison of arrays, so one long run
would reach the memory limit with no fault of ours.
Add an input that crashes it to the faulty vectors, which the tests give to these targets too.
"""

import os
import sys
import warnings
from pathlib import Path

import atheris

name, corpus, *flags = sys.argv[1:]
Path(corpus).mkdir(parents=True, exist_ok=True)
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": f"{Path(corpus).resolve()}-numba"}
warnings.simplefilter("ignore")

# Numba cannot compile instrumented functions; its bounds checks watch the kernels instead.
kernels = (Path(__file__).parents[2] / "formats/eidformat/wfl/kernels").glob("*.py")
compiled = [f"eidformat.wfl.kernels.{path.stem}" for path in kernels]
with atheris.instrument_imports(include=["eidformat", "eegcodec"], exclude=compiled):
    from fuzz import seeds, targets

    target = getattr(targets, name)
    for number, seed in enumerate(getattr(seeds, name)()):
        Path(corpus, f"seed-{number}").write_bytes(seed)
        target(seed)

atheris.Setup([sys.argv[0], corpus, "-timeout=60", "-rss_limit_mb=2500", "-max_len=20000", *flags], target)
atheris.Fuzz()
