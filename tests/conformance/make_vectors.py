"""Add the vectors that formats/vectors/ lacks: `cd tests && python -m conformance.make_vectors`.

A vector that is there is never rewritten, nor is its entry in the manifest: they are the proof that old files still
open. A new one is written only if both decoders agree on it, and with what its recipe says that it holds.
"""

import json

from conformance.manifest import ONLY_PLAIN, ONLY_PRODUCT, VECTORS, model_of, read_manifest, sha256, without
from conformance.plain_results import plain_results
from conformance.product_results import product_results


def add(vectors, folder=VECTORS):
    """Return the names of the vectors that were new."""
    manifest = read_manifest(folder) if (folder / "manifest.json").exists() else {}
    added = []
    for vector in vectors:
        if vector.name in manifest:
            continue
        entry = {"sha256": sha256(vector.data)} | ({"model": vector.model} if vector.model else {})
        entry["expect"] = _agreed_results(vector, model_of(entry, folder))
        (folder / vector.name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / vector.name).open("xb") as file:
            file.write(vector.data)
        manifest[vector.name] = entry
        (folder / "manifest.json").write_bytes(_layout(dict(sorted(manifest.items())), 3).encode() + b"\n")
        added.append(vector.name)
    return added


def _agreed_results(vector, model):
    plain, product = (results(vector.name, vector.data, model) for results in (plain_results, product_results))
    if without(plain, ONLY_PLAIN) != without(product, ONLY_PRODUCT):
        raise ValueError(f"The decoders disagree on {vector.name}.\nPlain: {plain}\nProduct: {product}")
    results = plain | product
    for key, claim in vector.claims.items():
        if not (claim <= set(results.get(key, ())) if isinstance(claim, set) else claim == results.get(key)):
            raise ValueError(f"{vector.name} gives {results.get(key)} as its {key}; its recipe says {claim}.")
    return results


def _layout(value, depth, indent=""):
    """JSON with one result on each line."""
    if not (depth and isinstance(value, dict)):
        return json.dumps(value)
    lines = (f"{indent} {json.dumps(key)}: {_layout(item, depth - 1, indent + ' ')}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    from conformance.recipes import files, lanes, models, packets, recordings, semantic, tiles, trained, waveforms

    # The others read models.
    for recipes in (models, semantic, packets, waveforms, tiles, lanes, recordings, files, trained):
        for name in add(recipes.vectors()):
            print(f"Added {name}")
