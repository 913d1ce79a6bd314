"""The three semantic layers: trials to integer latents to payloads, and back to embeddings and thumbnails."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eegcodec.model.loaded import Model
from eegcodec.semantic.screen import screen
from eidformat.container import CONTENTS, Kind
from eidformat.errors import FormatError, InputError, ModelError
from eidformat.latents import THUMBNAIL_SIDE, pack_base, pack_upper, unpack_base, unpack_upper

LEVELS = {"label": Kind.OCL, "caption": Kind.ICL, "thumbnail": Kind.SCL, "image": Kind.SCL, "signal": Kind.WFL}
_LARGEST_OUTPUT = 1e12  # of a decoder, so that sums of products stay finite in float32


@dataclass(frozen=True)
class Latents:
    """What a chunk says about its trials: a Flag each, and for each layer their latents and which are present."""

    flags: np.ndarray
    values: dict[Kind, np.ndarray]  # trials × latent size
    present: dict[Kind, np.ndarray]

    def __len__(self) -> int:
        return len(self.flags)

    def select(self, rows: slice) -> Latents:
        return Latents(
            self.flags[rows],
            {kind: values[rows] for kind, values in self.values.items()},
            {kind: present[rows] for kind, present in self.present.items()},
        )


def parse_layers(names: str | Sequence[str]) -> tuple[Kind, ...]:
    """Read a list such as "ocl,scl"."""
    wanted = {name.strip().upper() for name in (names.split(",") if isinstance(names, str) else names)}
    if "OCL" not in wanted or not wanted <= {"OCL", "ICL", "SCL"}:
        raise InputError(f"Layers are ocl and any of icl and scl; got {names!r}.")
    return tuple(sorted(Kind[name] for name in wanted))


def choose_layers(model: Model, level: str | None, layers: str | Sequence[str] | None = None) -> tuple[Kind, ...]:
    """The layers to encode: those listed, else those up to `level`, else all that the model has."""
    if layers is not None:
        kinds = parse_layers(layers)
    elif level is None:
        return tuple(model.needs)
    elif LEVELS.get(level, Kind.WFL) == Kind.WFL:
        raise InputError(f"Levels to encode are label, caption and image; got {level!r}.")
    else:
        kinds = (*(kind for kind in model.needs if kind < LEVELS[level]), LEVELS[level])
    for kind in kinds:
        if kind not in model.needs:
            raise InputError(f"Model {model.id} has no {kind.name} layer: it was trained without {CONTENTS[kind]}.")
        if absent := [need.name for need in model.needs[kind] if need not in kinds]:
            raise InputError(f"The {kind.name} of model {model.id} builds on its {absent[0]}, so it needs that layer.")
    return kinds


def analyse(
    model: Model, batches: Iterable[np.ndarray], kinds: Sequence[Kind], rounded: bool = True, repetitions: int = 1
) -> Latents:
    """Run the encoders on batches of matched trials, each of which may be the mean of up to so many `repetitions`.

    Unrounded latents serve only to measure what coding costs.
    """
    inputs = ((screen(model, batch, repetitions), encoder_inputs(model, batch)) for batch in batches)
    return run_encoders(model, inputs, kinds, rounded)


def encoder_inputs(model: Model, trials: np.ndarray) -> dict[str, np.ndarray]:
    tensors = {"trials": trials, "repetitions": np.ones((len(trials), 1), np.float32)}
    if "front.onnx" in model.manifest.members:
        tensors["features"] = model.network("front")(tensors, len(trials), None)
    return tensors


def run_encoders(
    model: Model,
    batches: Iterable[tuple[np.ndarray, Mapping[str, np.ndarray]]],
    kinds: Sequence[Kind],
    rounded: bool = True,
) -> Latents:
    """A batch is its trials' flags and the encoders' inputs."""
    flags, parts = [], []
    for flagged, tensors in batches:
        flags.append(flagged)
        parts.append([run_encoder(model, kind, tensors, len(flagged)) for kind in kinds])
    values = {kind: np.concatenate(part) for kind, part in zip(kinds, zip(*parts, strict=True), strict=True)}
    if rounded:
        values = {kind: model.prior(kind).quantise(latents) for kind, latents in values.items()}
    joined = np.concatenate(flags)
    return Latents(joined, values, dict.fromkeys(kinds, np.ones(len(joined), bool)))


def run_encoder(model: Model, kind: Kind, tensors: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    return model.network(f"{kind.name.lower()}/encoder")(tensors, count, model.prior(kind).size)


def pack(model: Model, latents: Latents, kind: Kind) -> bytes:
    """The payload of one layer's chunk."""
    if kind == Kind.OCL:
        return pack_base(model.prior(kind), latents.flags, latents.values[kind])
    return pack_upper(model.prior(kind), latents.present[kind], latents.values[kind], _needed(model, latents, kind))


def unpack(model: Model, count: int, payloads: Mapping[Kind, bytes | memoryview]) -> Latents:
    """Decode the payloads that cover the same `count` trials."""
    flags, base = unpack_base(model.prior(Kind.OCL), count, payloads[Kind.OCL])
    latents = Latents(flags, {Kind.OCL: base}, {Kind.OCL: np.ones(count, bool)})
    for kind in sorted(payloads)[1:]:
        prior, allowed = model.prior(kind), latents.present[Kind.OCL]
        for need in model.needs[kind]:
            if need not in payloads:
                raise FormatError(f"The {kind.name} slice builds on the {need.name} slice, which is not there.")
            allowed = allowed & latents.present[need]
        needed = _needed(model, latents, kind)
        latents.present[kind], latents.values[kind] = unpack_upper(prior, payloads[kind], needed, allowed)
    return latents


def synthesise(model: Model, latents: Latents) -> dict[Kind, np.ndarray]:
    """Run the decoders: an embedding a trial for the OCL and ICL, and a 32 × 32 × 3 thumbnail in 0–1 for the SCL."""
    tensors: dict[str, np.ndarray] = {}
    for kind, values in latents.values.items():
        layer = kind.name.lower()
        shape = (THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3) if kind == Kind.SCL else (None,)
        tensors |= {"latent": values.astype(np.float32), "latents": with_needed(model, latents, kind)}
        tensors[layer] = run_finite(model, f"{layer}/decoder", tensors, len(values), *shape)
    return {kind: tensors[kind.name.lower()] for kind in latents.values}


def run_finite(model: Model, graph: str, tensors: Mapping[str, np.ndarray], *shape: int | None) -> np.ndarray:
    """Run one of the receiver's graphs, whose values go into sums of products."""
    output = model.network(graph)(tensors, *shape)
    if not (np.abs(output) < _LARGEST_OUTPUT).all():
        raise ModelError(f"The {graph} graph of model {model.id} returned values that are not finite.")
    return output


def with_needed(model: Model, latents: Latents, kind: Kind) -> np.ndarray:
    """The latents of the layers that a layer needs and then its own, as floats."""
    return np.concatenate([latents.values[layer] for layer in (*model.needs[kind], kind)], axis=1, dtype=np.float32)


def _needed(model: Model, latents: Latents, kind: Kind) -> np.ndarray:
    return np.concatenate([latents.values[Kind.OCL][:, :0], *(latents.values[n] for n in model.needs[kind])], axis=1)
