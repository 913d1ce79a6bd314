"""The options with which `train` and `bench` cut recordings into trials."""

from dataclasses import replace
from functools import wraps
from typing import Any

import click

from eidcli.option_groups import Command, gathered, stacked


class Numbers(click.ParamType):
    """Numbers with commas between. `none` is no number at all, or an open side of a pair."""

    name = "numbers"

    def __init__(self, example: str, pair: bool) -> None:
        self.example, self.pair = example, pair

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words = [word.strip().casefold() for word in value.split(",")]
        if words == ["none"]:
            return (None, None) if self.pair else ()
        try:
            numbers = tuple(None if word == "none" else float(word) for word in words)
        except ValueError:
            numbers = ()
        if not numbers or (self.pair and len(numbers) != 2):
            self.fail(f"{value!r} is not of the form {self.example}.", param, ctx)
        return numbers


def _names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


def _reference(text: str) -> str | tuple[str, ...]:
    return text.casefold() if text.casefold() in ("none", "average") else _names(text)


events_option = click.option(
    "--events",
    metavar="LIST|TABLE",
    help="Which markers start a trial, and their labels: 1=house,2=face, or a table with the columns marker (or onset) "
    "and label, and perhaps caption and image.",
)

_SETTINGS: dict[str, tuple[Any, str, str]] = {
    "band": (Numbers("1,30", pair=True), "LOW,HIGH", "Causal band-pass in Hz; none opens a side.  [default: 1,30]"),
    "notch": (Numbers("50,100", pair=False), "HZ,...", "Mains frequencies to remove, or none.  [default: 50,60]"),
    "reference": (_reference, "NAME,...", "none, average, or channels whose mean is subtracted.  [default: none]"),
    "bad": (_names, "NAME,...", "Channels to leave out."),
    "channels": (_names, "NAME,...", "Channels to use.  [default: every EEG channel]"),
    "window": (Numbers("-0.1,0.8", pair=True), "START,END", "Seconds from the event.  [default: 0,0.8]"),
    "rate": (float, "HZ", "Rate of the trials.  [default: the recording's, divided down to about 250]"),
}
_preset_option = click.option(
    "--preset",
    type=click.Choice(["erp", "imagery", "steady-state", "paper"]),
    help="Settings to start from. imagery is 8–30 Hz and 0.5–3.5 s; steady-state, 4–45 Hz and 0.5–2.5 s; paper, "
    "55–95 Hz and 20–460 ms at 1 kHz.  [default: erp]",
)


def preprocessing_options(command: Command) -> Command:
    """Add the options. The command gets `events`, and `preprocessing`, which is None where none of them was given."""

    @wraps(command)
    def with_preprocessing(preset: str | None, given: dict[str, Any], **others: Any) -> Any:
        from eegcodec.preprocessing import PRESETS

        preprocessing = replace(PRESETS[preset or "erp"], **given) if given or preset else None
        return command(preprocessing=preprocessing, **others)

    settings = {
        name: click.option(f"--{name}", type=kind, metavar=metavar, help=text)
        for name, (kind, metavar, text) in _SETTINGS.items()
    }
    return stacked(events_option, _preset_option, gathered("given", settings))(with_preprocessing)
