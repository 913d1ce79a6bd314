import numpy as np
import pytest

pytest.importorskip("onnx")

from conformance.manifest import VECTORS
from fuzz import seeds, targets

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", ["eid", "packets", "eidm"])
def test_mutated_input_with_valid_checksums_raises_nothing_but_clear_errors(name):
    rng, valid = np.random.default_rng(0), list(getattr(seeds, name)())
    for number in range(300):
        mutant = np.frombuffer(valid[number % len(valid)], np.uint8).copy()
        mutant[rng.integers(min(len(mutant), 400), size=2)] = rng.integers(256, size=2)
        getattr(targets, name)(mutant.tobytes())


@pytest.mark.parametrize("path", sorted(VECTORS.glob("faulty/*")), ids=lambda path: path.name)
def test_faulty_vector_with_repaired_checksums_raises_nothing_but_a_clear_error(path):
    getattr(targets, path.suffix.removeprefix("."))(path.read_bytes())
