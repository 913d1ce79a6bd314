"""The signal in a slice of any origin, read as if the slice held nothing else."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from eegcodec.readers.formats.layouts import is_plain_name
from eegcodec.support.notes import held_notes, note
from eegcodec.waveform.feeds import Contents, slices
from eegcodec.waveform.formats import brainvision, open_signal
from eegcodec.waveform.originals import own_suffix
from eegcodec.waveform.restoring import places_of, plan_files, write_files
from eegcodec.waveform.stored import Piece, Stored
from eegcodec.waveform.view import StandIn, Viewed, read_view
from eidformat.errors import InputError
from eidformat.wfl.descriptor import Box, Descriptor, Origin, Track
from eidformat.wfl.fidelity import Fidelity

_VALUES_AT_ONCE = 1 << 20


def in_place(stored: Stored) -> Stored | None:
    """None where the files have to be restored for their reader."""
    descriptor = stored.descriptor
    if descriptor.origin == Origin.EDF:
        from eegcodec.waveform.formats.edf_signal import EdfSignal  # imports MNE

        return EdfSignal(stored)
    if descriptor.origin == Origin.BRAINVISION:
        return brainvision.viewed(stored)
    if descriptor.origin == Origin.FILES:
        return Viewed(stored, view, descriptor.metadata) if (view := read_view(descriptor)) else None
    return stored


@contextmanager
def signal_of(stored: Stored, folder: Path | None = None) -> Iterator[Stored]:
    """Its origin is an array, an archive, trials, epochs or a recording. Any scratch files go into `folder`."""
    if signal := in_place(stored):
        yield signal
        return
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        reopened = _Reopened(stored, _reopen(stored, Path(scratch)))
        try:
            yield reopened
        finally:
            reopened.feeds.clear()  # they may map the files, which Windows could then not delete


def _reopen(stored: Stored, folder: Path) -> Contents:
    if stored.descriptor.origin == Origin.BRAINVISION:
        brainvision.restore(stored, path := folder / "stored.vhdr")
    else:
        plan, suffix = plan_files(stored), own_suffix(stored.descriptor)
        # A reader may look for companions by the main file's name.
        name = plan.members[0].name
        path = folder / (name if is_plain_name(name) and name.casefold().endswith(suffix) else f"stored{suffix}")
        write_files(stored, plan, places_of(plan.members, path))
    if stored.lost:
        raise InputError("What is left of this file can be written only in its own format.")
    try:
        with held_notes() as held:
            contents = open_signal(path, Fidelity())[0]
    except InputError as error:
        cause = str(error).replace(str(path), "the stored file")
        raise InputError(
            f"{cause}\nIt can be written only as it was: end the output's name in {path.suffix}."
        ) from None
    for message in held:
        note(message.removeprefix(f"{path}: "))
    return contents


class _Reopened(StandIn):
    def __init__(self, stored: Stored, contents: Contents) -> None:
        self.feeds = contents.feeds
        tracks = tuple(replace(feed.track, tile=_tile(*feed.track.cube)) for feed in self.feeds)
        descriptor = Descriptor(contents.origin, tracks, "", contents.metadata or {}, contents.attachments)
        super().__init__(stored, replace(descriptor, mode=stored.descriptor.mode, bound=stored.descriptor.bound))

    def pieces(self, number: int, window: Box) -> Iterator[Piece]:
        track = self.descriptor.tracks[number]
        part = Track(track.dtype, tuple(map(len, window)), tile=track.tile)
        for place in (slices(box) for _, box in part.tiles(part.whole)):
            yield place, self.feeds[number].read((window[0][place[0]], window[1][place[1]], window[2][place[2]]))


def _tile(trials: int, channels: int, samples: int) -> tuple[int, int, int]:
    length = max(min(_VALUES_AT_ONCE // max(channels, 1), samples), 1)
    return max(_VALUES_AT_ONCE // (max(channels, 1) * length), 1), max(channels, 1), length
