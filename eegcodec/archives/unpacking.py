"""From an archive to its study, or to a verdict on whether it would give one."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shutil import copyfile

from eegcodec.archives.manifest import ENCODED, MANIFEST, PERMISSIONS, WORK, Entry, Member, read_manifest
from eegcodec.archives.running import Totals, Workers, apart, folder_of, run_jobs, scratch_folder
from eegcodec.support.errors import option, plural
from eegcodec.support.files import map_file, move_into_place
from eegcodec.support.notes import note
from eegcodec.waveform import restore_files
from eidformat.errors import EidError, FormatError, InputError
from eidformat.reader import parse

OWNER = 0o700  # the permissions that filling a folder needs


def unpack(archive: Path, study: Path, workers: Workers, force: bool) -> Totals:
    """Restore what `study` lacks. A file there that differs from the archived one is replaced only with `force`."""
    archive, study = apart(archive, study)
    totals, faults = totals_of(archive), 0
    for folder, member in _folders(archive, study):
        folder.mkdir(member.mode & PERMISSIONS | OWNER, exist_ok=True)
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, so nothing is written there.")
        folder.chmod(folder.stat().st_mode | OWNER)
    with scratch_folder(study / WORK) as scratch:
        files = (entry for entry in read_manifest(archive) if entry.kind == "file")
        jobs = (partial(_restore, entry, archive, study, scratch, force) for entry in files)
        for outcome in run_jobs(jobs, workers, "Restoring", totals.original_bytes):
            if outcome.fault:
                note(f"Not restored: {outcome.fault}")
                faults += 1
        for entry in read_manifest(archive):  # last, so that nothing is written through one
            if entry.kind == "link":
                _restore_link(entry, study, scratch, force)
    for folder, member in _folders(archive, study):
        if folder != study or _holds_only(study, archive):
            _set_attributes(folder, member)
    if faults:
        raise FormatError(f"{plural(faults, 'file')} could not be restored; the notes say why. The rest is restored.")
    return totals


def archive_faults(archive: Path, workers: Workers) -> list[str]:
    """Decode every file, compare it with its original's hash, and say what is wrong."""
    size = totals_of(archive).original_bytes
    files = (entry for entry in read_manifest(archive) if entry.kind == "file")
    jobs = (partial(_check, entry, archive.resolve()) for entry in files)
    return [outcome.fault for outcome in run_jobs(jobs, workers, "Verifying", size) if outcome.fault]


def totals_of(archive: Path) -> Totals:
    if (archive / WORK).exists():
        raise FormatError(f"The archive {archive} is unfinished. Run the same `eidcodec archive` command again.")
    if not (archive / MANIFEST).is_file():
        raise FormatError(f"{archive} is not an archive: it has no {MANIFEST}.")
    totals = Totals(archived_bytes=(archive / MANIFEST).stat().st_size)
    for entry in read_manifest(archive):
        if entry.kind == "file":
            stored = [(archive / entry.path).with_name(name) for name in entry.stored()]
            totals.files += len(entry.members)
            totals.original_bytes += entry.size
            totals.archived_bytes += sum(path.stat().st_size for path in stored if path.exists())
    return totals


def decode_members(encoded: Path, entry: Entry, folder: Path) -> None:
    """Decode an entry's `.eid` file into an empty folder, and check each member against its hash."""
    try:
        restore_files(parse(map_file(encoded)), folder / entry.members[0].name, threads=1)
    except EidError as error:
        raise FormatError(f"{entry.path}{ENCODED}: {error}") from None
    for member in entry.members:
        if not member.matches(folder / member.name):
            raise FormatError(f"{entry.path}{ENCODED} does not give {member.name} as it was when it was read.")


def _folders(archive: Path, study: Path) -> Iterator[tuple[Path, Member]]:
    for entry in read_manifest(archive):
        if entry.kind == "folder":
            yield (folder_of(entry.path, study) / entry.parts[-1] if entry.parts else study), entry.members[0]


def _holds_only(study: Path, archive: Path) -> bool:
    """Whether the top folder is the study's own. One that also holds other things keeps its permissions."""
    at_top = (entry for entry in read_manifest(archive) if len(entry.parts) == 1)
    return {path.name for path in study.iterdir()} <= {member.name for entry in at_top for member in entry.members}


def _check(entry: Entry, archive: Path) -> Entry:
    if entry.encoded:
        with tempfile.TemporaryDirectory() as folder:
            decode_members(archive / (entry.path + ENCODED), entry, Path(folder))
    for member in entry.members:
        if member.copied:
            _check_copy((archive / entry.path).with_name(member.copy_name), member, entry)
    return entry


def _check_copy(path: Path, member: Member, entry: Entry) -> None:
    if not member.matches(path):
        name = Path(entry.path).with_name(member.copy_name)
        raise FormatError(f"{name} is missing from the archive, or has changed since it was archived.")


def _restore(entry: Entry, archive: Path, study: Path, scratch: Path, force: bool) -> Entry:
    folder = folder_of(entry.path, study)
    missing = [member for member in entry.members if not member.matches(folder / member.name)]
    for member in missing:
        _check_replaceable(folder / member.name, force)
    with tempfile.TemporaryDirectory(dir=scratch) as made:
        if missing and entry.encoded:
            decode_members(archive / (entry.path + ENCODED), entry, Path(made))
        for member in missing:
            if not entry.encoded:
                copy = copyfile((archive / entry.path).with_name(member.copy_name), Path(made, member.name))
                _check_copy(copy, member, entry)
            Path(made, member.name).chmod(member.mode & PERMISSIONS | OWNER)
            move_into_place(Path(made, member.name), folder / member.name)
    for member in entry.members:
        _set_attributes(folder / member.name, member)
    return entry


def _restore_link(entry: Entry, study: Path, scratch: Path, force: bool) -> None:
    link = folder_of(entry.path, study) / entry.parts[-1]
    if not (link.is_symlink() and str(link.readlink()) == entry.target):
        _check_replaceable(link, force)
        (scratch / "link").symlink_to(str(entry.target))
        (scratch / "link").replace(link)


def _check_replaceable(path: Path, force: bool) -> None:
    if path.exists(follow_symlinks=False) and not force:
        raise InputError(f"{path} exists, and is not what was archived. Replace it with {option('force', True)}.")


def _set_attributes(path: Path, member: Member) -> None:
    os.utime(path, ns=(member.mtime_ns, member.mtime_ns))
    path.chmod(member.mode & PERMISSIONS)
