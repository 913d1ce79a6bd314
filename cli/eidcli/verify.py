"""`eidcodec verify`."""

import json

import click

from eegcodec.model.loaded import Model
from eegcodec.reports.inspection import file_faults, model_faults
from eidcli.shared import json_option, read_eid_or_model, show
from eidformat.errors import EidError


@click.command()
@click.argument("source", metavar="FILE")
@json_option
def verify(source: str, as_json: bool) -> None:
    """Check every checksum of a .eid file or a .eidm model, and that a waveform decodes. Exits with 1 on a fault."""
    try:
        opened = read_eid_or_model(source)
        faults = model_faults(opened) if isinstance(opened, Model) else file_faults(opened)
    except EidError as error:
        faults = [str(error)]
    if as_json:
        show(json.dumps({"ok": not faults, "faults": faults}))
    elif not faults:
        show(f"{source}: OK")
    if faults:
        raise EidError("\n".join(faults))
