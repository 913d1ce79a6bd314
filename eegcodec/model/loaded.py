"""A trained model, loaded piece by piece as a level needs it."""

import io
import mmap
import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self, cast

import numpy as np

from eegcodec.support.files import PathLike, write_file
from eegcodec.support.notes import note
from eidformat.container import SEMANTIC, Kind
from eidformat.errors import ModelError
from eidformat.latents import Prior
from eidformat.manifest import Manifest
from eidformat.modelfile import ModelFile, write_model

if TYPE_CHECKING:
    from eegcodec.model.networks import Network

_LARGEST_READ_WHOLE = 1 << 26  # bytes; a larger file is mapped, so that a decoder never reads the encoders


class Model:
    """Get one from `load_model` or `train`. `manifest` says what input it takes, its labels and held-out scores.

    It never changes and shares no file position, so it can be pickled, copied, and used on threads and after a fork.
    """

    def __init__(self, content: bytes | mmap.mmap, name: str) -> None:
        self._content = content
        self.file = ModelFile(io.BytesIO(content) if isinstance(content, bytes) else cast(IO[bytes], content), name)
        self.id = self.file.id
        self.manifest = self.file.manifest
        self.needs = {
            kind: tuple(Kind[need.upper()] for need in self.manifest.layers[kind.name.lower()])
            for kind in SEMANTIC
            if kind.name.lower() in self.manifest.layers
        }
        self._networks: dict[tuple[int, str], Network] = {}
        self._priors: dict[Kind, Prior] = {}

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, str]]:
        return type(self), (bytes(self._content), self.file.name)

    def __repr__(self) -> str:
        manifest = self.manifest
        return f"<Model {self.id}: {manifest.channels} × {manifest.samples}, {len(manifest.labels)} labels>"

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        with path.open("rb") as file:
            if path.stat().st_size <= _LARGEST_READ_WHOLE:
                return cls(file.read(), name)
            return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), name)

    @classmethod
    def build(cls, manifest: Manifest, members: Mapping[str, bytes | np.ndarray]) -> Self:
        buffer = io.BytesIO()
        write_model(buffer, manifest, members)
        return cls(buffer.getvalue(), "the trained model")

    def save(self, path: PathLike, force: bool = False) -> None:
        write_file(path, [memoryview(self._content)], force)

    @property
    def fingerprints(self) -> np.ndarray:
        """Of the trials that it was trained on; see `eegcodec.data.fingerprints`."""
        return self.file.array("fingerprints", np.uint64, None)

    @property
    def searches_pictures(self) -> bool:
        """Whether it scores a gallery by image embeddings, which it can do from any layer."""
        return "ocl/query.onnx" in self.manifest.members

    def announce(self) -> None:
        """Say so where the model knows only simulated EEG."""
        if self.manifest.simulated:
            note(f"Model {self.id} was trained on simulated EEG. For a real person, make one with `eidcodec train`.")

    def network(self, name: str) -> Network:
        key = (os.getpid(), name)  # a session's threads do not survive a fork
        if key not in self._networks:
            from eegcodec.model.networks import Network  # `info` and the waveform need no ONNX Runtime

            self._networks[key] = Network(self.file.graph(name), name)
        return self._networks[key]

    def prior(self, kind: Kind) -> Prior:
        if kind not in self._priors:
            if kind not in self.needs:
                raise ModelError(f"Model {self.id} has no {kind.name} layer.")
            layer = kind.name.lower()
            needed = sum(self.prior(need).size for need in self.needs[kind])
            self._priors[kind] = Prior(
                self.file.array(f"{layer}/weights", np.int32, None, None, None),
                self.file.array(f"{layer}/low", np.int32, None),
                self.file.array(f"{layer}/gate", np.int32, needed + 1, None),
            )
        return self._priors[kind]
