"""`eidcodec models`."""

import json

import click

from eegcodec.model.store import add_model, load_model, stored_models
from eegcodec.reports.inspection import describe_model
from eegcodec.reports.lines import model_lines
from eidcli.shared import json_option, show, tell


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def models(ctx: click.Context, as_json: bool) -> None:
    """List or add the models that `decode` finds by id."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, as_json=as_json)


@models.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the bundled and stored models."""
    for model in stored_models():
        report = describe_model(model) | {"location": model.file.name}
        show(json.dumps(report) if as_json else "\n  ".join([*model_lines(report), f"From {model.file.name}"]))


@models.command()
@click.argument("path", metavar="FILE")
def add(path: str) -> None:
    """Copy a .eidm file into the user's data folder (EIDCODEC_HOME overrides where that is)."""
    model = load_model(path)
    tell(f"Stored model {model.id} as {add_model(model)}.")
