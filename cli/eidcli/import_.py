"""`eidcodec import`: public datasets to dataset folders."""

from pathlib import Path
from typing import Any

import click

from eidcli.option_groups import stacked
from eidcli.shared import show

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

_output_options = stacked(
    click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The folder to write."),
    click.option("--link", is_flag=True, help="Link the pictures instead of copying them."),
    click.option("--force", is_flag=True, help="Replace the files of an existing folder."),
)


@click.group("import")
def import_() -> None:
    """Turn a public dataset into a dataset folder."""


@import_.command("imagenet-eeg")
@click.argument("source", type=FILE)
@click.option("--splits", type=FILE, help="The official splits.  [default: block_splits_by_image_all.pth by SOURCE]")
@click.option("--fold", type=int, default=0, show_default=True, help="Which of the file's splits to use.")
@click.option("--subject", type=int, help="Import one subject only.")
@click.option("--images", type=FOLDER, help="The folder that holds SYNSET/NAME.JPEG.")
@click.option("--names", type=FILE, help="ImageNet's LOC_synset_mapping.txt, or a table of synset and name.")
@click.option("--captions", type=FILE, help="A table of image and caption.")
@_output_options
def imagenet_eeg(**options: Any) -> None:
    """Import ImageNet-EEG from a file such as eeg_55_95_std.pth.

    Each class was recorded in one block, so accuracy on the official split may reflect time and not the picture.
    """
    from eegcodec.importers import import_imagenet_eeg

    show(f"Wrote {import_imagenet_eeg(**options)} to {options['output']}.")


@import_.command("things-eeg2")
@click.argument("source", type=FOLDER)
@click.option("--subject", "subjects", type=int, multiple=True, help="Import this subject only; may be repeated.")
@click.option("--images", type=FOLDER, help="The folder that holds training_images and test_images.")
@click.option("--metadata", type=FILE, help="image_metadata.npy, unless it is in SOURCE, beside it or in --images.")
@click.option("--average", is_flag=True, help="Average each picture's repetitions into one trial.")
@_output_options
def things_eeg2(**options: Any) -> None:
    """Import THINGS-EEG2 from the folder that holds sub-01, sub-02 and so on."""
    from eegcodec.importers import import_things_eeg2

    show(f"Wrote {import_things_eeg2(**options)} to {options['output']}.")
