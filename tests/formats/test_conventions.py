"""What eidformat promises about its own source."""

import re
from pathlib import Path

import eidformat

PACKAGE = Path(eidformat.__file__).parent


def test_every_numeric_constant_of_the_waveform_is_headed_frozen_or_tunable():
    paragraphs = [part for path in (PACKAGE / "wfl").rglob("*.py") for part in path.read_text("utf-8").split("\n\n")]
    constants = [part.strip() for part in paragraphs if re.search(r"^[A-Z_]+ = [-({\d]", part, re.MULTILINE)]
    assert constants
    assert [part for part in constants if not part.startswith(("# Frozen\n", "# Tunable\n"))] == []


def test_no_message_names_a_flag_since_python_callers_read_them_too():
    assert [path.name for path in PACKAGE.rglob("*.py") if re.search(r"--[a-z]", path.read_text("utf-8"))] == []
