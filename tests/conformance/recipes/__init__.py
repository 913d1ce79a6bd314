"""How each vector was made. Every module's `vectors` yields some; all data is synthetic."""

from conformance.manifest import VECTORS, sha256
from conformance.product_results import open_model
from eidformat.container import Header, Kind, pack_slice

SMALL, TABLES, OCL_ONLY = "ordinary/small.eidm", "uncommon/tables_without_graphs.eidm", "uncommon/ocl_only.eidm"


class Vector:
    """`claims` are the results that follow from how it was made. A set claims only some of a list."""

    def __init__(self, name, data, model=None, **claims):
        self.name, self.data, self.model, self.claims = name, data, model, claims


def stored_model(name):
    return open_model((VECTORS / name).read_bytes())


def flipped(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def tracks_of(*arrays):
    return [{"type": each.dtype.name, "shape": list(each.shape), "sha256": sha256(each.tobytes())} for each in arrays]


def waveform_file(parts, version=1):
    header = Header((Kind.WFL,), version=version)
    return b"".join([header.packed, *pack_slice(header, Kind.WFL, parts)])
