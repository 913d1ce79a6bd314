"""Running the commands, in this process and in others."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

from click.testing import CliRunner

from eidcli.main import main

PATIENCE = 120  # seconds, after which a process that hangs is killed so that its test fails


def run(*arguments, data=None, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=data, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def meanings(results):
    return [(each["label"], each["confidence"], each.get("caption")) for each in results]


@contextmanager
def started(*arguments, module="eidcli", **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **pipes | streams) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()
