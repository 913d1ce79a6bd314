"""Any files, byte for byte: a track for each region of samples, and one of packed bytes for all that is left over."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eegcodec.readers.formats import suffix_of
from eegcodec.readers.formats.layouts import find_samples
from eegcodec.readers.formats.layouts.files import Files, Samples
from eegcodec.support.files import release
from eegcodec.waveform.bytewise import ByteStream, checksum, stretches
from eegcodec.waveform.feeds import Contents, Feed, region_feed
from eegcodec.waveform.formats.matching import Match, match
from eidformat.errors import EidError
from eidformat.wfl.descriptor import MAX_ATTACHED, Box, Origin
from eidformat.wfl.fidelity import Fidelity
from eidformat.wfl.members import MAX_RUNS, Member, pack_regions
from eidformat.wfl.packed import packed_track
from eidformat.wfl.regions import Leftovers, Region

_MOST_REGIONS = 4096


def exactly(paths: Sequence[Path], fidelity: Fidelity, signal: Contents | None) -> Contents:
    """`signal` is what a reader makes of the files, if any can. It is stored as a view, to read them in place."""
    files = Files(paths)
    found, matched = _apart(find_samples(files), files), None
    with suppress(EidError):  # damage that the reader meets only now
        matched = signal and match(signal, found, files, 0)
    regions = [samples.region for samples in found]
    if matched and len(json.dumps(matched.metadata, default=str)) < MAX_ATTACHED // 2:
        return _contents(files, matched, fidelity)
    return _contents(files, Match(regions, [region_feed(each, files.content, 0.0) for each in regions], {}), fidelity)


def within_bound(paths: Sequence[Path], fidelity: Fidelity, signal: Contents) -> Contents | None:
    """Only the rows that `signal` gives as voltages may change. None where they are not found in the files."""
    files = Files(paths, exact=False)
    matched = match(signal, _apart(find_samples(files), files), files, fidelity.bound)
    return _contents(files, matched, fidelity) if matched else None


def exact_channels(contents: Contents) -> list[str]:
    """The names of those that no bound applies to."""
    metadata = contents.metadata or {}
    bands = ((contents.feeds[track], slice(row, row + size)) for track, row, size in metadata["view"]["rows"])
    units = np.concatenate([np.broadcast_to(feed.unit, feed.track.cube[1])[rows] for feed, rows in bands])
    return [name for name, unit in zip(metadata.get("channels", ()), units, strict=False) if not unit]


def _contents(files: Files, matched: Match, fidelity: Fidelity) -> Contents:
    paths, regions, feeds = files.paths, matched.regions, list(matched.feeds)
    lossy = [region for region, feed in zip(regions, feeds, strict=False) if fidelity.bound and np.any(feed.unit)]
    changed = {file for region in lossy for file in np.unique(region.runs["file"]).tolist()}
    members = [_member(files, number, number not in changed) for number in range(len(paths))]
    table, left = pack_regions(regions), sum(member.size for member in members) - sum(each.size for each in regions)
    feeds += [_packed_feed(iter([table]), len(table)), _packed_feed(_leftovers(files, regions), left)]
    metadata: dict[str, Any] = {"suffix": _suffix(paths[0]), "files": [member.to_json() for member in members]}
    return Contents(Origin.FILES, feeds, matched.metadata | metadata)


def _apart(found: list[Samples], files: Files) -> list[Samples]:
    """The largest regions, as many as the format has room for; none if a damaged file has made some overlap."""
    found = sorted(found, key=lambda samples: -samples.region.size)[:_MOST_REGIONS]
    runs = np.cumsum([len(samples.region.runs) for samples in found])
    found = found[: np.searchsorted(runs, MAX_RUNS, "right")]
    leftovers = Leftovers([samples.region for samples in found])
    try:
        for number in range(len(files.paths)):
            for stretch in stretches(len(files.content(number))):
                leftovers.within(number, stretch.start, stretch.stop)
    except ValueError:
        return []
    return found


def _suffix(main: Path) -> str:
    return "" if main.is_dir() and suffix_of(main) != ".mff" else suffix_of(main)


def _member(files: Files, number: int, unchanged: bool) -> Member:
    """A lone file needs no name, and its own is often a person's."""
    main, path = files.paths[0], files.paths[number]
    if main.is_dir():
        name = (path.relative_to(main).as_posix() if number else "") + ("/" if path.is_dir() else "")
    else:
        name = path.name if len(files.paths) > 1 else ""
    member = Member(name, len(files.content(number)), filter=files.filters.get(number))
    return replace(member, crc=checksum(files.original(number))) if unchanged else member


def _leftovers(files: Files, regions: Sequence[Region]) -> Iterator[np.ndarray]:
    leftovers = Leftovers(regions)
    for number in range(len(files.paths)):
        content = files.content(number)
        for stretch in stretches(len(content)):
            yield np.array(content[stretch][leftovers.within(number, stretch.start, stretch.stop)])
            release(content)


def _packed_feed(pieces: Iterator[np.ndarray], size: int) -> Feed:
    """It can be read only once, and in order."""
    return Feed(packed_track(size), partial(_next_bytes, ByteStream(pieces)), 0.0, opaque=True)


def _next_bytes(stream: ByteStream, box: Box) -> np.ndarray:
    return stream.take(len(box[2]))[None, None]
