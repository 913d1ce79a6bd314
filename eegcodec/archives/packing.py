"""From a study to its archive."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import copyfile

from eegcodec.archives.manifest import (
    ENCODED,
    MANIFEST,
    WORK,
    Entry,
    Member,
    digest,
    is_file,
    merged,
    read_journal,
    read_manifest,
    sealed,
)
from eegcodec.archives.running import Job, Totals, Workers, apart, folder_of, run_jobs, scratch_folder
from eegcodec.archives.unpacking import OWNER, decode_members, totals_of
from eegcodec.archives.walking import Item, total_size, walk
from eegcodec.semantic.encoder import file_pieces
from eegcodec.support.errors import option, plural
from eegcodec.support.files import move_into_place
from eegcodec.support.notes import note
from eegcodec.waveform import Fidelity, encode_files
from eidformat.errors import InputError

_SIDECAR_SUFFIXES = (".json", ".tsv", ".md", ".xml", ".yaml", ".yml", ".vhdr", ".vmrk")
_LARGEST_SIDECAR = 1 << 22  # bytes, with one of those suffixes
_LARGEST_TEXT = 1 << 16  # bytes, of any other text that stays readable
_WORTH_ENCODING = 0.97  # of a file's size; one that shrinks less, such as a photograph, stays as it is
_OWNER_READ_WRITE = 0o600


def pack(study: Path, archive: Path, fidelity: Fidelity, workers: Workers, force: bool) -> Totals:
    """Archive what is not archived yet. Nothing in the archive is lost unless `force` replaces it."""
    study, archive = apart(study, archive)
    work = archive / WORK
    if (study / WORK).exists():
        raise InputError(f"{study} is an unfinished archive or restore: it holds {WORK}. Finish that first.")
    if archive.exists() and any(archive.iterdir()) and not (work.exists() or (archive / MANIFEST).exists()):
        raise InputError(f"{archive} holds other files, and is not an archive. Choose an empty or a new folder.")
    earlier = _recorded(archive)
    _make_folder(archive, Member.of(study))
    with scratch_folder(work) as scratch:
        jobs = _jobs(study, earlier, partial(_store, study, archive, scratch, fidelity, force), archive)
        faults = 0
        attempt = max((int(journal.suffix[1:]) + 1 for journal in _journals(archive)), default=0)
        with (work / f"journal.{attempt:06}").open("xb") as journal:
            for outcome in run_jobs(jobs, workers, "Archiving", total_size(study)):
                if outcome.entry:
                    journal.write(outcome.entry.line())
                    journal.flush()
                else:
                    note(f"Not archived: {outcome.fault}")
                    faults += 1
        _seal(archive, scratch)
    if faults:
        raise InputError(f"{plural(faults, 'file')} could not be archived; the notes say why. The rest is archived.")
    return totals_of(archive)


def _journals(archive: Path) -> list[Path]:
    return sorted((archive / WORK).glob("journal.[0-9][0-9][0-9][0-9][0-9][0-9]"))


def _recorded(archive: Path) -> Iterator[Entry]:
    finished = [read_manifest(archive)] if (archive / MANIFEST).exists() else []
    return merged(*finished, *map(read_journal, _journals(archive)))


def _seal(archive: Path, scratch: Path) -> None:
    with (scratch / MANIFEST).open("wb") as file:
        file.writelines(sealed(_recorded(archive)))
    move_into_place(scratch / MANIFEST, archive / MANIFEST)
    for journal in _journals(archive):  # oldest first, so that a kill leaves none that the manifest overrules
        journal.unlink()


def _jobs(study: Path, earlier: Iterator[Entry], store: partial[Entry], archive: Path) -> Iterator[Job]:
    """Pair each item of the study with what an earlier job recorded of it. Folders are made here, first."""
    known, gone = next(earlier, None), 0
    for item in walk(study):
        path = item[0].relative_to(study)
        while known and known.parts < path.parts:
            known, gone = next(earlier, None), gone + 1
        same = known if known and known.parts == path.parts else None
        if same:
            known = next(earlier, None)
        if path.parts and item[0].is_dir(follow_symlinks=False):
            _make_folder(folder_of(path.as_posix(), archive) / path.name, Member.of(item[0]))
        yield partial(store, item, same)
    if gone := gone + (known is not None) + sum(1 for _ in earlier):
        note(f"The archive keeps {plural(gone, 'file')} or folder that the study no longer has.")


def _make_folder(path: Path, original: Member) -> None:
    path.mkdir(original.mode | OWNER, exist_ok=True)


def _store(
    study: Path, archive: Path, scratch: Path, fidelity: Fidelity, force: bool, item: Item, earlier: Entry | None
) -> Entry:
    entry = _describe(study, item)
    if earlier and _content(earlier) != _content(entry) and not force:
        raise InputError(
            f"{item[0]} has changed since it was archived. Replace its archived form with {option('force', True)}."
        )
    if entry.kind != "file":
        return entry
    folder = folder_of(entry.path, archive)
    if earlier and _content(earlier) == _content(entry):
        stored = earlier.stored().items()
        if all(is_file(folder / name) and digest(folder / name) == expected for name, expected in stored):
            pairs = zip(entry.members, earlier.members, strict=True)
            return replace(earlier, members=tuple(replace(now, copied=then.copied) for now, then in pairs))
    with tempfile.TemporaryDirectory(dir=scratch) as made:
        entry = _make_files(entry, item, Path(made), fidelity)
        for name in entry.stored():
            Path(made, name).chmod(_shared_mode(entry) | _OWNER_READ_WRITE)
            move_into_place(Path(made, name), folder / name)
    for name in earlier.stored().keys() - entry.stored().keys() if earlier else ():
        (folder / name).unlink(missing_ok=True)
    return entry


def _describe(study: Path, item: Item) -> Entry:
    main, path = item[0], item[0].relative_to(study).as_posix()
    if main.is_symlink():
        if not main.resolve().is_relative_to(study):
            note(f"{main} is a link to outside the study. The link is archived, and what it leads to is not.")
        return Entry(path, "link", (Member.of(main),), target=str(main.readlink()))
    if main.is_dir():
        return Entry(path, "folder", (Member.of(main),))
    if not main.is_file():
        raise InputError(f"{main} is a device, a pipe or a socket.")
    return Entry(path, "file", tuple(Member.of(member, _stays_readable(member)) for member in item))


def _content(entry: Entry) -> object:
    return entry.kind, entry.target, [(member.name, member.sha256) for member in entry.members if member.sha256]


def _shared_mode(entry: Entry) -> int:
    """What the archive holds is no more open than the most private of its originals."""
    return min((member.mode for member in entry.members), key=lambda mode: (mode & 0o007, mode & 0o070))


def _stays_readable(path: Path) -> bool:
    size = path.stat().st_size
    if path.suffix.lower() in _SIDECAR_SUFFIXES:
        return size <= _LARGEST_SIDECAR
    return size <= _LARGEST_TEXT and b"\0" not in path.read_bytes()


def _make_files(entry: Entry, item: Item, made: Path, fidelity: Fidelity) -> Entry:
    """Write the entry's files into `made`, and check what they give back against the originals' hashes."""
    if not all(member.copied for member in entry.members):
        encoded = made / (item[0].name + ENCODED)
        with encoded.open("wb") as file:
            file.writelines(file_pieces(None, encode_files(item, fidelity, threads=1)))
        if encoded.stat().st_size < _WORTH_ENCODING * entry.size:
            entry = replace(entry, encoded=digest(encoded))
            with tempfile.TemporaryDirectory(dir=made) as trial:
                decode_members(encoded, entry, Path(trial))
        else:
            entry = replace(entry, members=tuple(replace(member, copied=True) for member in entry.members))
    for path, member in zip(item, entry.members, strict=True):
        if member.copied and not member.matches(copyfile(path, made / member.copy_name)):
            raise InputError(f"{path} changed while it was archived. Run the command again.")
    return entry
