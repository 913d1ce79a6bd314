"""What `eidcodec bench` was asked: which comparison that calls for, and whether every option applies to it."""

from dataclasses import dataclass, fields
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eegcodec.readers import is_recording, read_dataset
from eegcodec.support.errors import UsageError, option
from eegcodec.support.files import check_free
from eegcodec.support.notes import held_notes
from eegcodec.training.options import Options
from eidbench.deep import NETWORKS
from eidbench.settings import Settings

if TYPE_CHECKING:
    from eegcodec.preprocessing import Preprocessing

_FOLDER = "eidcodec-bench"
_READING = ("events", "preprocessing", "subject", "split")
_SCHEDULE = ("epochs", "width", "learning_rate")
_FOR_THE_WAVEFORM = ("data", "baselines", "quick")
_FLAGS = {"baselines": "--baseline", "curve": "--no-curve", "preprocessing": "An option for cutting recordings"}


@dataclass(frozen=True)
class Request:
    """The command's options. One that has its default counts as not given."""

    data: tuple[str, ...] = ()
    events: str | None = None
    preprocessing: Preprocessing | None = None
    subject: str | None = None
    split: str | None = None
    trials: int | None = None
    model: str | None = None
    baselines: tuple[str, ...] = ()
    quick: bool = False
    curve: bool = True
    split_by: str = "run"
    frequencies: tuple[float, ...] | None = None
    seed: int | None = None
    seeds: int = 1
    profile: str | None = None
    text_model: str | None = None
    image_model: str | None = None
    device: str | None = None
    epochs: int | None = None
    width: float | None = None
    learning_rate: float | None = None
    paper_tables: bool = False
    generator: str | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.paper_tables and (not self.data or self.model):
            raise UsageError("--paper-tables needs --data, and trains its own models.")
        if self._is_waveform:
            others = [field.name for field in fields(self) if field.name not in _FOR_THE_WAVEFORM]
            self._refuse("applies only to labelled trials. Give --events to cut the recording into them", *others)
        if self.paper_tables:
            unused = ("baselines", "quick", "curve", "split_by", "seeds", "frequencies")
            self._refuse("does not apply to --paper-tables", *unused)
        else:
            self._refuse("applies only with --paper-tables", "generator", "steps")
        if self.data:
            self._refuse("applies only without --data", "trials")
        else:
            self._refuse("applies only with --data", *_READING, "frequencies", "image_model")
        if self.model or not self.data:
            self._refuse("applies only to the models that bench trains, on --data with no --model", "split_by", "seeds")
        if self._profile != "paper" and "paper" not in self.baselines:
            networks = NETWORKS.keys() & self.baselines
            self._refuse("applies only to the paper profile", "learning_rate")
            if not networks - {"eegnet"}:
                self._refuse("applies only to the paper profile, or to --baseline eegchannelnet or grugate", "width")
            if not (networks or self.paper_tables):
                self._refuse("applies only to the paper profile, or to a network as --baseline", "epochs")

    def run(self, output: str | None, force: bool) -> tuple[str, list[Path]]:
        """The text for the terminal, and the files that hold the results."""
        reading = self._given(*_READING)
        if self.paper_tables:
            from eidbench.paper_tables import run_tables

            with held_notes() as notes:
                dataset = read_dataset(list(self.data), **reading)
            folder, drawing = Path(output or "paper-tables"), self._given("generator", "steps")
            text = run_tables(
                dataset, self._training(), folder, baseline_epochs=self.epochs, force=force, about_data=notes, **drawing
            )
            return text, [folder / "tables.md", folder / "tables.json"]

        from eidbench.runner import bench_trials, bench_waveform

        folder = Path(output) if output else _new_folder()
        check_free(folder, force, *self.data)
        chosen = self._given(*(field.name for field in fields(Settings) if field.name != "options"))
        settings = Settings(options=self._training(), **chosen)
        if self._is_waveform:
            text = bench_waveform(self.data[0], settings, folder, force)
        else:
            text = bench_trials(self.data, settings, folder, force, self.trials, **reading)
        return text, [folder / "report.html", folder / "results.json"]

    @property
    def _is_waveform(self) -> bool:
        labelled = self.events or self.preprocessing or self.model or self.paper_tables
        return len(self.data) == 1 and not labelled and is_recording(self.data[0])

    @property
    def _profile(self) -> str:
        return self.profile or ("paper" if self.paper_tables else "compact")

    def _training(self) -> Options:
        chosen = self._given("seed", "text_model", "image_model", "device")
        if self._profile == "paper":
            chosen |= self._given(*_SCHEDULE)
        return Options(self._profile, progress=self.paper_tables, **chosen)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) != getattr(Request, name)}

    def _refuse(self, reason: str, *names: str) -> None:
        for name in self._given(*names):
            raise UsageError(f"{_FLAGS.get(name) or option(name)} {reason}.")


def _new_folder() -> Path:
    names = (Path(f"{_FOLDER}-{number}" if number > 1 else _FOLDER) for number in count(1))
    return next(name for name in names if not name.exists())
