"""A trained model, loaded piece by piece as a level needs it."""

import io
import shutil
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from eegcodec.support.files import PathLike, atomic_path
from eegcodec.support.notes import note
from eidformat.container import SEMANTIC, Kind
from eidformat.errors import ModelError
from eidformat.latents import Prior
from eidformat.manifest import Manifest
from eidformat.modelfile import ModelFile, write_model

if TYPE_CHECKING:
    from eegcodec.model.networks import Network


class Model:
    """Get one from `load_model` or `train`. `manifest` says what input it takes, its labels and held-out scores."""

    def __init__(self, source: io.BufferedIOBase, name: str) -> None:
        self._source = source
        self.file = ModelFile(source, name)  # type: ignore[arg-type]
        self.id = self.file.id
        self.manifest = self.file.manifest
        self.needs = {
            kind: tuple(Kind[need.upper()] for need in self.manifest.layers[kind.name.lower()])
            for kind in SEMANTIC
            if kind.name.lower() in self.manifest.layers
        }
        self._networks: dict[str, Network] = {}
        self._priors: dict[Kind, Prior] = {}

    def __del__(self) -> None:
        self._source.close()

    def __repr__(self) -> str:
        manifest = self.manifest
        return f"<Model {self.id}: {manifest.channels} × {manifest.samples}, {len(manifest.labels)} labels>"

    @classmethod
    def build(cls, manifest: Manifest, members: Mapping[str, bytes | np.ndarray]) -> Model:
        buffer = io.BytesIO()
        write_model(buffer, manifest, members)
        return cls(buffer, "the trained model")

    def save(self, path: PathLike, force: bool = False) -> None:
        with atomic_path(path, force) as scratch, scratch.open("wb") as file:
            self._source.seek(0)
            shutil.copyfileobj(self._source, file)

    @property
    def fingerprints(self) -> np.ndarray:
        """Of the trials that it was trained on; see `eegcodec.data.fingerprints`."""
        return self.file.array("fingerprints", np.uint64, None)

    def announce(self) -> None:
        """Say so where the model knows only simulated EEG."""
        if self.manifest.simulated:
            note(f"Model {self.id} was trained on simulated EEG. For a real person, make one with `eidcodec train`.")

    def network(self, name: str) -> Network:
        if name not in self._networks:
            from eegcodec.model.networks import Network  # `info` and the waveform need no ONNX Runtime

            self._networks[name] = Network(self.file.graph(name), name)
        return self._networks[name]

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
