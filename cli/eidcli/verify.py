"""`eidcodec verify`."""

import json
from pathlib import Path

import click

from eegcodec.model.loaded import Model
from eegcodec.model.store import DEMO
from eegcodec.reports.inspection import file_faults, model_faults
from eidcli.shared import json_option, read_eid_or_model, show
from eidformat.errors import EidError


@click.command()
@click.argument("source", metavar="FILE|DIR")
@json_option
def verify(source: str, as_json: bool) -> None:
    """Check a .eid file, a .eidm model or an archive: every checksum, and that waveforms decode.

    Exits with 1 on a fault.
    """
    try:
        faults = _faults(source)
    except EidError as error:
        faults = [str(error)]
    if as_json:
        show(json.dumps({"ok": not faults, "faults": faults}))
    elif not faults:
        show(f"{source}: OK")
    if faults:
        raise EidError("\n".join(faults))


def _faults(source: str) -> list[str]:
    if source != DEMO and Path(source).is_dir():
        from eegcodec.archives.running import Workers
        from eegcodec.archives.unpacking import archive_faults

        return archive_faults(Path(source), Workers(progress=True))
    opened = read_eid_or_model(source)
    return model_faults(opened) if isinstance(opened, Model) else file_faults(opened)
