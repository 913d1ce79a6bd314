"""What `train` accepts. None of this needs torch."""

import subprocess
import sys

import pytest

from eegcodec.training.options import Options
from eidformat.errors import InputError


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epochs": 3}, "epochs= applies only to profile='paper'"),
        ({"width": 0.5}, "width= applies only"),
        ({"learning_rate": 0.1}, "learning_rate= applies only"),
        ({"conditioning": False}, "conditioning=False applies only"),
        ({"checkpoint": "saved"}, "checkpoint= applies only"),
        ({"profile": "paper", "bits": 12}, "bits= applies only to profile='compact'"),
        ({"caption_corpus": "more.txt"}, "only to captioner='generative'"),
        ({"profile": "paper", "width": float("nan")}, "width must be above 0"),
        ({"profile": "paper", "epochs": 0}, "at least 1"),
        ({"captioner": "decap"}, "retrieval and generative"),
    ],
)
def test_option_that_cannot_apply_is_an_error(options, cause):
    with pytest.raises(InputError, match=cause):
        Options(**options)


def test_paper_defaults_to_two_clip_spaces_and_generated_captions():
    options = Options("paper")
    assert (options.label_space, options.caption_space, options.generative) == ("clip", "clip:ViT-B-32/openai", True)
    assert Options("paper", text_model="other").caption_space == "other"


def test_train_command_loads_without_torch():
    script = "import sys, eidcli.train; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
