"""The manual's examples run as written. Blocks marked `sh` and `python` are run; `bash` and `py` are not."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
    assert found
    return "\n".join(found)


def check(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_commands_in_the_manual_run(page, tmp_path):
    check(["bash", "-e", "-o", "pipefail", "-c", blocks(page, "sh")], tmp_path)


@pytest.mark.parametrize(("page", "needed"), [("docs/python.md", "torch"), ("docs/waveform.md", "dask")])
def test_python_in_the_manual_runs(page, needed, tmp_path):
    pytest.importorskip(needed)
    check([sys.executable, "-c", blocks(page, "python")], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
