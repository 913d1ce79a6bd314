"""From a WFL slice back to the files that it was made from."""

import errno
import mmap
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from eegcodec.readers.formats.layouts import is_companion_name, is_plain_name
from eegcodec.support.files import drop_pages, release
from eegcodec.waveform.bytewise import ByteStream, checksum, stretches
from eegcodec.waveform.feeds import file_bytes
from eegcodec.waveform.stored import Stored
from eidformat.errors import FormatError, InputError
from eidformat.wfl.descriptor import Box
from eidformat.wfl.fields import malformed
from eidformat.wfl.members import Member, apply_filter, read_members, read_regions
from eidformat.wfl.regions import Leftovers, Region, check_regions

_MAPPED_AT_ONCE = 8


@dataclass(frozen=True)
class Plan:
    """How a slice of any origin that holds files makes them."""

    members: list[Member]
    regions: dict[int, Region]  # by track
    leftovers: Iterator[np.ndarray]  # all other bytes, file after file


def plan_files(stored: Stored) -> Plan:
    """For the origin FILES."""
    members, tracks = read_members(stored.descriptor), stored.descriptor.tracks
    table = ByteStream(track_bytes(stored, len(tracks) - 2)).take(tracks[-2].shape[0])
    if stored.lost:
        raise FormatError("The WFL slice has lost the table that places its samples. Write it as .npy or .fif.")
    regions = read_regions(table, tracks[:-2])
    try:
        check_regions(list(regions.values()), [member.size for member in members])
    except ValueError as error:
        raise malformed(str(error)) from None
    if sum(member.size for member in members) != sum(each.size for each in regions.values()) + tracks[-1].shape[0]:
        raise malformed("its tracks do not fill its files")
    stored.check(len(tracks) - 1, tracks[-1].whole)
    return Plan(members, regions, track_bytes(stored, len(tracks) - 1))


def track_bytes(stored: Stored, number: int) -> Iterator[np.ndarray]:
    return (cube.reshape(-1) for _, cube in stored.pieces(number, stored.descriptor.tracks[number].whole))


def places_of(members: Sequence[Member], main: Path) -> list[Path]:
    """Where each goes: within `main` if that is a folder, and otherwise beside it under its own name."""
    names = [member.name for member in members[1:]]
    if is_folder(members[0]):
        unsafe = [name for name in names if not all(map(is_plain_name, name.removesuffix("/").split("/")))]
    else:
        unsafe = [name for name in names if not is_companion_name(name)]
    if unsafe:
        raise FormatError(f"The WFL slice names a file {unsafe[0]!r}, which cannot safely be written here.")
    return [main, *((main if is_folder(members[0]) else main.parent) / name for name in names)]


def is_folder(member: Member) -> bool:
    return member.name.endswith("/")


def write_files(stored: Stored, plan: Plan, paths: Sequence[Path], boxes: Sequence[Box] | None = None) -> None:
    """Make the files, none of which may exist. With a box for each track, other samples are left as holes."""
    wanted = {number: boxes[number] if boxes else region.track.whole for number, region in plan.regions.items()}
    for number, box in wanted.items():
        stored.check(number, box)
    needed, free = sum(member.size for member in plan.members), shutil.disk_usage(paths[0].parent).free
    if needed > free and not boxes:
        raise OSError(errno.ENOSPC, f"The output needs {needed:,} bytes and the disk has {free:,} free")
    _write_leftovers(plan, paths, sparse=bool(boxes))
    _write_samples(stored, plan, paths, wanted)
    for member, path in zip(plan.members, paths, strict=True):
        if member.filter and not is_folder(member):
            _make_from_twin(member, path)
        if not (member.crc is None or is_folder(member) or stored.lost or checksum(file_bytes(path)) == member.crc):
            raise FormatError(f"{path.name} does not come back as it was: did it change while it was being encoded?")


def _write_leftovers(plan: Plan, paths: Sequence[Path], sparse: bool) -> None:
    """Zeros hold the samples' places, so that a full disk is an error here, and not a signal once a file is mapped."""
    leftovers, stream = Leftovers(list(plan.regions.values())), ByteStream(plan.leftovers)
    for number, (member, path) in enumerate(zip(plan.members, paths, strict=True)):
        try:
            (path if is_folder(member) else path.parent).mkdir(parents=True, exist_ok=True)
            if is_folder(member) and not member.size:
                continue
            with path.open("xb") as file:
                for stretch in stretches(member.size):
                    block = np.zeros(stretch.stop - stretch.start, np.uint8)
                    left = leftovers.within(number, stretch.start, stretch.stop)
                    block[left] = taken = stream.take(len(block[left]))
                    if len(taken) or not sparse:
                        file.seek(stretch.start)
                        file.write(block.data)
                file.truncate(member.size)
        except FileExistsError, NotADirectoryError, IsADirectoryError:
            raise InputError(f"Two of the stored files would both be {path.name!r} here.") from None
        except UnicodeError:
            raise FormatError(f"The WFL slice names a file {member.name!r}, which this system cannot spell.") from None
        except ValueError as error:
            raise error if isinstance(error, FormatError) else malformed(str(error)) from None


def _write_samples(stored: Stored, plan: Plan, paths: Sequence[Path], boxes: dict[int, Box]) -> None:
    touched: set[int] = set()

    @lru_cache(_MAPPED_AT_ONCE)
    def mapping(number: int) -> mmap.mmap:
        with paths[number].open("r+b") as file:
            return mmap.mmap(file.fileno(), 0)

    def content(number: int) -> np.ndarray:
        touched.add(number)
        return np.frombuffer(mapping(number), np.uint8)

    try:
        for number, box in boxes.items():
            for (trials, channels, samples), cube in stored.pieces(number, box):
                plan.regions[number].write(content, (box[0][trials], box[1][channels], box[2][samples]), cube)
                while touched:
                    drop_pages(mapping(touched.pop()))
    finally:
        mapping.cache_clear()  # Windows cannot move or delete a file that is mapped


def _make_from_twin(member: Member, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as folder:
        twin = path.replace(Path(folder, "twin"))
        with path.open("xb") as file:
            apply_filter(member, file_bytes(twin), file, release)
