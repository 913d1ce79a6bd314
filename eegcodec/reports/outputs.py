"""Where `eidcodec decode` sends its results: lines, pictures, a page and a table, all from one decoding."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from eegcodec.reports.lines import result_line
from eegcodec.semantic.answers import Decoded
from eegcodec.semantic.decoder import Plan
from eegcodec.support.errors import UsageError
from eegcodec.support.files import STREAM, check_free, write_output
from eidformat.container import Kind

PICTURE_LEVELS = ("thumbnail", "image")
_SIGNAL_SUFFIXES = (".npy", ".npz", ".edf", ".bdf", ".vhdr", ".fif")


@dataclass(frozen=True)
class Outputs:
    """Each is a path, or STREAM for stdout."""

    output: str | None = None
    report: str | None = None
    csv: str | None = None
    as_json: bool = False
    force: bool = False

    @property
    def _suffix(self) -> str:
        return Path(self.output or "").suffix.lower()

    @property
    def implied_level(self) -> str | None:
        if self._suffix in _SIGNAL_SUFFIXES:
            return "signal"
        return "image" if self._suffix == ".png" else None

    def for_level(self, level: str | None, *inputs: str | None) -> Self:
        """Send text out in the format that its name states, and refuse outputs that clash or are taken."""
        routed = self
        if level in (None, "label", "caption") and not self.as_json:
            if self._suffix in (".json", ".jsonl"):
                routed = replace(self, as_json=True)
            elif self._suffix in (".csv", ".tsv") and not self.csv:
                routed = replace(self, csv=self.output, output=None)
            elif self._suffix in (".html", ".htm") and not self.report:
                routed = replace(self, report=self.output, output=None)
        routed._check(level, inputs)
        return routed

    def _check(self, level: str | None, inputs: Iterable[str | None]) -> None:
        tabulated = self.report or self.csv
        if level == "signal" and (tabulated or self.as_json):
            raise UsageError("--report, --csv and --json list labels, captions and pictures, not the signal.")
        if self.report == STREAM or (tabulated and self.output == STREAM):
            raise UsageError("--report needs a file name, and with --report or --csv, so does -o.")
        if self.csv == STREAM and self.as_json and (self.output is None or level in PICTURE_LEVELS):
            raise UsageError("--csv - and --json would both write to stdout. Choose one.")
        paths = _files(self.output, self.report, self.csv)
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise UsageError("-o, --report and --csv need different names.")
        for path in paths:
            check_free(path, self.force, *inputs)

    def write(self, plan: Plan, results: Iterator[Decoded], level: str | None, source: str) -> list[str]:
        """Return the files and folders written, apart from one of lines."""
        captions, name = Kind.ICL in plan.kinds, Path("stdin" if source == STREAM else source)
        lines_to, pictures = self.output, None
        if level in PICTURE_LEVELS and (self.output or not self.report):
            from eegcodec.reports.exporting import png_of, save_pictures  # Pillow is slow to import

            if self.output == STREAM:
                if plan.trials > 1:
                    raise UsageError(f"The file has {plan.trials:,} trials, so -o must be a folder.")
                write_output(STREAM, (png_of(result, level) for result in results), self.force)
                return []
            pictures = self.output or (f"{name.stem}-{level}s" if plan.trials > 1 else f"{name.stem}-{level}.png")
            results, lines_to = save_pictures(results, plan.trials, level, pictures, self.force), None
        if self.report or self.csv:
            texts = self._tabulate(plan, results, name.name)
            results = iter(texts if lines_to or self.as_json else ())
        lines = (f"{result_line(result, captions, self.as_json)}\n".encode() for result in results)
        write_output(lines_to or STREAM, lines, self.force)
        return _files(pictures, self.report, self.csv)

    def _tabulate(self, plan: Plan, results: Iterable[Decoded], title: str) -> list[Decoded]:
        from eegcodec.reports.exporting import write_csv
        from eegcodec.reports.timeline import write_report

        if self.report:
            texts = write_report(results, self.report, self.force, title=title, model=plan.model)
        else:
            texts = [result.without_pictures() for result in results]
        if self.csv:
            write_csv(texts, self.csv, self.force, Kind.ICL in plan.kinds)
        return texts


def _files(*paths: str | None) -> list[str]:
    return [path for path in paths if path and path != STREAM]
