"""Semantic slices: flags and latents."""

from dataclasses import dataclass

from .container import File
from .conventions import reject_if
from .model_file import Model, Prior
from .range_coder import RangeDecoder

OCL_FLAGS = [2**24 - 5 * 2**16] + 5 * [2**16]
OTHER_FLAGS = [2**24 - 2**18, 2**18]


@dataclass(frozen=True)
class Symbols:
    """A flag and a latent for each trial; the latent is None where the trial is omitted."""

    flags: list[int]
    latents: list[list[int] | None]


def decode_latent(coder: RangeDecoder, prior: Prior, needed: list[int]) -> list[int]:
    results = [
        constant + sum(n * prior.gate[i][c] for i, n in enumerate(needed)) for c, constant in enumerate(prior.gate[-1])
    ]
    tables = prior.weights[results.index(max(results))]
    return [low + coder.symbol(table) for low, table in zip(prior.low, tables, strict=True)]


def decode_payload(payload: bytes, model: Model, layer: str, count: int, needed: list[list]) -> Symbols:
    """`needed` has, for each layer that this one needs, the latents of these `count` trials."""
    prior = model.prior(layer)
    coder = RangeDecoder(payload)
    flags = [coder.symbol(OCL_FLAGS if layer == "ocl" else OTHER_FLAGS) for _ in range(count)]
    latents: list[list[int] | None] = []
    for trial, flag in enumerate(flags):
        if layer != "ocl" and flag == 1:
            latents.append(None)
            continue
        rows = [of_layer[trial] for of_layer in needed]
        reject_if(None in rows, "a needed slice omits the trial")
        latents.append(decode_latent(coder, prior, [value for row in rows for value in row]))
    return Symbols(flags, latents)


def decode_slice(file: File, model: Model, layer: str) -> Symbols:
    reject_if(layer not in file.semantic, f"the {layer} slice is absent or not whole")
    reject_if(file.model_id != model.id, "another model")
    needed = [decode_slice(file, model, name).latents for name in model.needs(layer)]
    symbols = Symbols([], [])
    for chunk in file.semantic[layer]:
        first = len(symbols.flags)
        of_chunk = [latents[first : first + chunk.count] for latents in needed]
        part = decode_payload(chunk.payload, model, layer, chunk.count, of_chunk)
        symbols.flags.extend(part.flags)
        symbols.latents.extend(part.latents)
    return symbols
