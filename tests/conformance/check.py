"""Check the installed eidcodec against every vector, without pytest: `cd tests && python -m conformance.check`."""

import platform
import sys

import numpy as np

from conformance.manifest import FORMAT_ERROR, ONLY_PLAIN, VECTORS, model_of, read_manifest, without
from conformance.product_results import product_results
from eidformat.wfl.descriptor import HAS_X87

_WIDE_TYPES = ("float128", "complex256")


def differences(name, entry, folder=VECTORS):
    """A line for each result of the product that is not the manifest's."""
    expected, lines = without(entry["expect"], ONLY_PLAIN), []
    ways = [{"piece": None}, {"piece": 1}] if name.endswith(".packets") else [{"threads": 1}]
    if "tracks" in expected:
        ways.append({"threads": 3})
    if not HAS_X87 and _has_wide_floats(expected):
        expected = {"whole": ["wfl"], "tracks": FORMAT_ERROR, "salvaged": FORMAT_ERROR}
    for way in ways:
        found = product_results(name, (folder / name).read_bytes(), model_of(entry, folder), **way)
        for key in expected | found:
            if found.get(key) != expected.get(key):
                lines.append(f"{name} {way}: {key} is {found.get(key)}, not {expected.get(key)}")
    return lines


def _has_wide_floats(expected):
    tracks = expected.get("tracks")
    return isinstance(tracks, list) and any(track["type"] in _WIDE_TYPES for track in tracks)


def main(folder=VECTORS):
    manifest, failed = read_manifest(folder), 0
    for name, entry in manifest.items():
        try:
            lines = differences(name, entry, folder)
        except Exception as error:  # one crash must not hide the other vectors' results
            lines = [f"{name}: {error!r}"]
        if lines:
            failed += 1
            print(*lines, sep="\n")
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}, {platform.machine()}"
    print(f"{len(manifest) - failed} of {len(manifest)} vectors agree ({versions}).")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
