"""`eidcodec info`."""

import json
from typing import Any

import click

from eegcodec.model.loaded import Model
from eegcodec.reports.inspection import describe_file, describe_model
from eegcodec.reports.lines import model_lines, plain
from eegcodec.support.errors import plural
from eidcli.shared import json_option, read_eid_or_model, show


@click.command()
@click.argument("source", metavar="FILE")
@json_option
def info(source: str, as_json: bool) -> None:
    """Describe a .eid file or a .eidm model."""
    opened = read_eid_or_model(source)
    report = describe_model(opened) if isinstance(opened, Model) else describe_file(opened)
    lines = model_lines if isinstance(opened, Model) else _file_lines
    show(json.dumps(report) if as_json else "\n".join(lines(report)))


def _file_lines(report: dict[str, Any]) -> list[str]:
    facts = [f"Format version {report['version']}", plural(report["bytes"], "byte")]
    facts += [plural(report["trials"], "trial")] if report["trials"] else []
    facts += [f"model {report['model']}"] if report["model"] else []
    lines = [", ".join(facts), f"Levels: {', '.join(report['levels']) or 'none'}"]
    for found in report["slices"]:
        bits = found["cumulative_bits_per_trial"]
        remark = found["fault"] or (f"{bits:,} bits a trial up to here" if bits else "")
        lines.append(f"  {found['slice']} {found['bytes']:>12,} bytes  {remark}".rstrip())
    if report["metadata_bytes"]:
        lines.append(f"Event times and other metadata: {plural(report['metadata_bytes'], 'byte')}")
    lines += [plain(f"Signal {key}: {value}") for key, value in report.get("signal", {}).items()]
    if (personal := report.get("personal")) is not None:
        lines.append("Personal fields:" if personal else "Personal fields: none")
        lines += ["  " + plain(f"{field}: {value}") for field, value in personal.items()]
    return lines
