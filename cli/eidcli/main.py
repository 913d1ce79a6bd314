"""The `eidcodec` command group. Subcommands are imported only when run."""

import io
import os
import sys
import warnings
from functools import cache
from importlib import import_module
from typing import Any

import click

from eegcodec.support.errors import UsageError, naming_flags
from eegcodec.support.notes import Note, notes_to, printable
from eidformat.errors import EidError

_COMMANDS = (
    *("demo", "train", "encode", "decode", "info", "verify", "truncate", "models"),
    *("archive", "restore", "bench", "send", "receive", "simulate", "import", "caption"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = getattr(import_module(f"eidcli.{name}"), name)
        return command

    def main(self, *args: Any, **keywords: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):  # Windows would give a pipe cp1252, which lacks most characters
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*args, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        show_once = cache(lambda message: click.echo(f"Note: {printable(message)}", err=True))
        with naming_flags(), notes_to(show_once), warnings.catch_warnings():
            warnings.simplefilter("default", Note)  # from other threads, which have no listener
            warnings.showwarning = lambda message, *_: show_once(str(message))
            try:
                return super().invoke(ctx)
            except UsageError as error:
                raise click.UsageError(printable(error)) from None
            except EidError as error:
                raise click.ClickException(printable(error)) from None
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again on exit
                ctx.exit(1)
            except OSError as error:
                cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
                raise click.ClickException(printable(f"{cause}.")) from None
            except MemoryError:
                raise click.ClickException("There is not enough memory for this job.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="eidcodec")
def main() -> None:
    """A layered codec for stimulus-evoked EEG: label, caption, image and waveform in one small file.

    Start with `eidcodec demo`.
    """
