"""The vectors' folder, and the forms in which its manifest states results. formats/vectors/README.md explains them."""

import hashlib
import json
from pathlib import Path

VECTORS = Path(__file__).resolve().parents[2] / "formats" / "vectors"
LAYERS = ("ocl", "icl", "scl")
FORMAT_ERROR, MODEL_ERROR = {"error": "format"}, {"error": "model"}
ONLY_PLAIN, ONLY_PRODUCT = ("features",), ("labels", "captions", "pictures", "graphs")
_LONGEST_LIST = 64


def read_manifest(folder=VECTORS):
    return json.loads((folder / "manifest.json").read_text(encoding="utf-8"))


def model_of(entry, folder=VECTORS):
    return (folder / entry["model"]).read_bytes() if "model" in entry else None


def without(results, keys):
    return {key: value for key, value in results.items() if key not in keys}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def json_digest(values):
    return sha256(json.dumps(values, separators=(",", ":")).encode())


def listed(values):
    """A short list as it is, and a long one as its length and digest."""
    return values if len(values) <= _LONGEST_LIST else {"length": len(values), "sha256": json_digest(values)}


def symbols(flags, latents):
    return {"flags": listed(flags), "latents": listed(latents)}


def values_digest(values):
    return json_digest([value + 0.0 for value in values])  # adding 0 turns −0 into 0
