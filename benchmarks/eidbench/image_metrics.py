"""IS, LPIPS and DISTS from torchmetrics, with the backbones that their authors used or not at all."""

import socket
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from eegcodec.readers.pickles import load_torch
from eegcodec.support.extras import require_extra
from eegcodec.support.files import PathLike
from eegcodec.support.notes import quiet_libraries
from eegcodec.support.pretrained import cause_of

_BATCH = 16
_TIMEOUT = 10.0  # seconds of silence from a backbone's server


class ImageMetrics:
    """Loads each backbone once, from torch's cache or its publisher. `missing` says why a metric is not computed."""

    def __init__(self, device: str | None = None) -> None:
        require_extra("metrics", "Scoring pictures with IS, LPIPS and DISTS")
        from torchmetrics.functional.image.dists import DISTSNetwork  # its Metric class reloads VGG for every batch
        from torchmetrics.image.inception import InceptionScore
        from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

        from eegcodec.support.devices import choose_device

        builders: dict[str, tuple[str, Callable[[], Any]]] = {
            "is": ("Inception v3", lambda: InceptionScore(splits=1)),
            "lpips": ("AlexNet", lambda: LearnedPerceptualImagePatchSimilarity("alex", normalize=True)),
            "dists": ("VGG-16", DISTSNetwork),
        }
        self._device = choose_device(device)
        self._networks: dict[str, Any] = {}
        self.missing: dict[str, str] = {}
        for name, (backbone, build) in builders.items():
            try:
                with _careful_loading():
                    self._networks[name] = build().to(self._device).eval()
            except Exception as error:  # urllib, the unpickler and load_state_dict share no narrower base
                self.missing[name] = f"{backbone} could not be loaded: {cause_of(error)}"

    def scores(self, pictures: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """The metrics that are not missing, of uint8 pictures × height × width × 3. IS takes them all as one split."""
        import torch

        def batches(stack: np.ndarray) -> Iterator[torch.Tensor]:
            for start in range(0, len(stack), _BATCH):
                yield torch.tensor(stack[start : start + _BATCH], device=self._device).permute(0, 3, 1, 2)

        scores = {}
        with torch.no_grad(), quiet_libraries():  # one split has no spread
            for name, network in self._networks.items():
                if name == "is":
                    network.reset()
                    for batch in batches(pictures):
                        network.update(batch)
                    scores[name] = float(network.compute()[0])
                else:
                    pairs = zip(batches(pictures), batches(truth), strict=True)
                    total = sum(len(made) * float(network(made / 255, shown / 255).mean()) for made, shown in pairs)
                    scores[name] = total / len(pictures)
        return scores


@contextmanager
def _careful_loading() -> Iterator[None]:
    """Left alone, torch.hub runs whatever a file pickles, waits for ever on a silent server, and prints to stdout."""
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT)
    try:
        with patch("torch.load", _load_weights), redirect_stdout(sys.stderr), quiet_libraries():
            yield
    finally:
        socket.setdefaulttimeout(timeout)


def _load_weights(path: PathLike, *_: object, **__: object) -> dict[str, Any]:
    """In place of torch.load, whose safe mode refuses the old layout in which some of these weights are published."""
    import torch

    if zipfile.is_zipfile(path):
        return dict(torch.serialization.load(path, map_location="cpu", weights_only=True))
    return {name: torch.tensor(values) for name, values in load_torch(Path(path)).items()}
