"""Runs a comparison on labelled trials or on a waveform, and writes it up."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from eegcodec.model.store import DEMO, load_model
from eegcodec.readers import is_recording, read_dataset
from eegcodec.support.files import atomic_path
from eegcodec.support.notes import held_notes, quiet_libraries
from eidbench import figures
from eidbench.fresh import fresh_dataset
from eidbench.report import draw_examples, write_report
from eidbench.results import environment, summarise
from eidbench.semantic import compare
from eidbench.settings import CODECS, Settings
from eidbench.tables import headline, tables, terminal_text
from eidbench.zero_shot import run as zero_shot
from eidbench.zero_shot.write_up import write_up
from eidformat.errors import InputError

_FRESH_TRIALS = 400
_QUICK_FRESH_TRIALS = 120


def bench_trials(
    data: Sequence[str], settings: Settings, output: Path, force: bool, trials: int | None = None, **reading: Any
) -> str:
    """Benchmark on labelled data, or with none on `trials` simulated ones. Returns the text for the terminal."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, _progress() as step:
        if settings.model is not None or not data:
            model = load_model(settings.model or DEMO)
            model.announce()
            settings = replace(settings, model=model)
            if model.manifest.preprocessing and any(map(is_recording, data)):
                if reading.get("preprocessing"):
                    raise InputError(f"Model {model.id} has its own filter, window and channels; give no others.")
                reading["preprocessing"] = model.manifest.preprocessing
        if data:
            dataset = read_dataset(list(data), **reading)
        else:
            step("Simulating")
            count = trials or (_QUICK_FRESH_TRIALS if settings.quick else _FRESH_TRIALS)
            dataset = fresh_dataset(Path(scratch), settings.options.seed, count, train=not settings.quick)
        source = ", ".join(Path(path).resolve().name for path in data) or "simulator"
        if data and zero_shot.is_zero_shot(dataset, settings):
            with held_notes(), quiet_libraries():
                results, examples = zero_shot.compare(dataset, settings, source, step)
            with atomic_path(output, force) as folder:
                return write_up(folder, results, examples)
        # These hide the notes on each file, and solvers' remarks on signals compressed to nothing.
        with held_notes(), quiet_libraries():
            outcome = compare(dataset, settings, step, brief=not data)
        results = summarise(outcome, source)
        plots = {
            "rate-accuracy": figures.rate_accuracy(results),
            "bits-per-layer": figures.layer_bits(results),
            "confusion-matrix": figures.confusion(results),
        }
        with atomic_path(output, force) as folder:
            write_report(folder, results, headline(results), tables(results), plots, draw_examples(outcome))
    return terminal_text(results)


def bench_waveform(path: str, settings: Settings, output: Path, force: bool) -> str:
    """Rate, distortion and speed of the WFL slice on a recording."""
    from eidbench import waveform

    if others := [name for name in settings.baselines if name not in CODECS]:
        raise InputError(f"{others[0]} is a baseline for labelled trials. Give --events to cut {path} into them.")
    results = waveform.bench_recording(path, settings.baselines or CODECS, settings.quick)
    results["environment"] = environment()
    with atomic_path(output, force) as folder:
        write_report(
            folder, results, [], [], {"rate-distortion": waveform.figure(results)}, [], waveform.table(results)
        )
    return waveform.table(results)


@contextmanager
def _progress() -> Iterator[Callable[[str], object]]:
    with tqdm(bar_format="[{elapsed}] {desc}", disable=None, leave=False) as bar:
        yield bar.set_description_str
