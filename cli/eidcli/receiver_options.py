"""The receiver's choices about labels, for `decode` and `receive`."""

from collections.abc import Sequence
from pathlib import Path

import click

from eidcli.option_groups import stacked


def _labels(ctx: click.Context, param: click.Parameter, value: str | None) -> Sequence[str] | None:
    if value is None:
        return None
    from eegcodec.data.names import clean_text
    from eegcodec.readers.table import read_labels

    if "," in value and not (len(value) < 256 and Path(value).is_file()):
        return list(filter(None, map(clean_text, value.split(","))))
    return read_labels(value)


# Named as the fields of `eegcodec.semantic.answers.Interpreter`.
receiver_options = stacked(
    click.option("--top", type=click.IntRange(1), default=1, metavar="K", help="Rank this many labels and pictures."),
    click.option("--labels", metavar="LIST|FILE", callback=_labels, help="Choose among these: cat,dog or one a line."),
    click.option("--text-model", metavar="NAME|DIR", help="Embeds labels that are new to the model."),
    click.option("--guess", is_flag=True, help="Answer even for trials that the encoder flagged as unknown."),
)
