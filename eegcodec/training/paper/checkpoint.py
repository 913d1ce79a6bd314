"""Saves a codec's training as it goes, and resumes it only on the same data with the same options."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import torch

from eegcodec.support.errors import option
from eegcodec.support.files import atomic_path
from eegcodec.support.notes import note
from eidformat.errors import InputError

SAVE_EVERY = 120.0  # seconds; the full-width SCL with its optimiser is 6 GB, too much to write after every epoch


@dataclass
class Progress:
    epoch: int = 0
    best_epoch: int = 0
    fault: list[float] = field(default_factory=list)  # of the best epoch, on the validation trials
    best: dict[str, torch.Tensor] = field(default_factory=dict)


class Checkpoint:
    """One layer's file, or nothing where `path` is None. `identity` is all that its training depends on."""

    def __init__(self, path: Path | None, identity: dict[str, object]) -> None:
        self._path, self._identity = path, identity
        self._saved = time.monotonic()

    def resume(self, codec: torch.nn.Module, optimiser: torch.optim.Optimizer) -> Progress:
        if self._path is None or not self._path.exists():
            return Progress()
        try:
            state = torch.load(self._path, "cpu", weights_only=True)
            differing = [name for name, value in self._identity.items() if state["identity"][name] != value]
            progress = Progress(**state["progress"])
            if not differing:
                codec.load_state_dict(state.get("codec", progress.best))
                if "optimiser" in state:
                    optimiser.load_state_dict(state["optimiser"])
        except Exception:  # the unpickler, the zip reader and load_state_dict share no narrower base
            raise InputError(
                f"{self._path} is damaged, or is not a checkpoint of this eidcodec.\n"
                f"Remove it, or name another folder with {option('checkpoint')}."
            ) from None
        if differing:
            raise InputError(
                f"{self._path} is from a training that differs in its {', '.join(differing)}.\n"
                f"Repeat that training to resume it, or name another folder with {option('checkpoint')}."
            )
        note(f"Resuming from {self._path}, after epoch {progress.epoch}.")
        return progress

    def save(
        self, progress: Progress, codec: torch.nn.Module, optimiser: torch.optim.Optimizer, finished: bool
    ) -> None:
        if self._path is None or (not finished and time.monotonic() - self._saved < SAVE_EVERY):
            return
        state = {"identity": self._identity, "progress": vars(progress)}
        if not finished:
            state |= {"codec": codec.state_dict(), "optimiser": optimiser.state_dict()}
        with atomic_path(self._path, force=True) as scratch, scratch.open("wb") as file:
            torch.save(state, file)
        self._saved = time.monotonic()
