"""`compact` beside networks that each get their own schedule: python -m eidbench.networks DATA NETWORK...

DATA is a dataset folder, or `simulator` for the demo model's 2,000 training trials and 2,000 fresh ones.
A NETWORK is NAME:EPOCHS[:WIDTH[:LEARNING_RATE]], such as eegnet:100 or paper:30:0.125:0.001.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from eegcodec.data.dataset import Dataset
from eegcodec.readers import read_dataset
from eegcodec.support.notes import held_notes, quiet_libraries
from eidbench import ours
from eidbench.fresh import DEMO_TRIALS, fresh_dataset
from eidbench.metrics import label_scores
from eidbench.semantic import OURS, baseline_rows
from eidbench.settings import Settings
from eidbench.study import Row, Study
from eidbench.tables import estimate
from eidbench.turns import make_turns


def compare(dataset: Dataset, networks: list[str]) -> None:
    """Print a row for each as it finishes: bits a trial, balanced accuracy, its difference from compact's, seconds."""
    study = Study(dataset, make_turns(dataset, Settings(), None)[0], Settings(), lambda _: None)

    def show(name: str, row: Row, started: float) -> None:
        assert row.ranked is not None, row.note
        scores = label_scores(study.truth, row.ranked, compact.ranked)
        cells = [name, f"{row.bits:,.1f}", estimate(scores, "balanced"), estimate(scores, "difference", "+")]
        print(*cells, f"{(time.process_time() - started) / len(study.turns):.0f} s a turn", sep=" | ", flush=True)

    started = time.process_time()
    (models,) = ours.train_turns(study, [replace(study.settings.options, level="label")], "Training")
    show("compact", compact := ours.label_row(study, OURS, "default", [ours.code(study, models)]), started)
    for network in networks:
        started, (name, epochs, *rest) = time.process_time(), network.split(":")
        schedule: dict[str, Any] = dict(zip(("width", "learning_rate"), map(float, rest), strict=False))
        settings = Settings(baselines=(name,), epochs=int(epochs), **schedule)
        (row,) = baseline_rows(replace(study, settings=settings), None)
        show(network, row, started)


def main(data: str, *networks: str) -> None:
    with tempfile.TemporaryDirectory() as folder, held_notes(), quiet_libraries():
        dataset = fresh_dataset(Path(folder), 0, DEMO_TRIALS, train=True) if data == "simulator" else read_dataset(data)
        compare(dataset, list(networks))


if __name__ == "__main__":
    main(*sys.argv[1:])
