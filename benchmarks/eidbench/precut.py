"""Training from recordings against training from trials cut beforehand: `python -m eidbench.precut --help`."""

from collections.abc import Sequence

import click
import numpy as np
from sklearn.metrics import balanced_accuracy_score

import eegcodec
from eegcodec.data.dataset import Trials
from eegcodec.readers import read_dataset
from eegcodec.readers.cutting import open_playback


@click.command()
@click.argument("recordings", nargs=-1, required=True)
@click.option("--events", required=True)
@click.option("--cut", required=True, metavar="DIR", help="A dataset folder of the same trials, with a run a file.")
@click.option("--seed", default=0)
def main(recordings: tuple[str, ...], events: str, cut: str, seed: int) -> None:
    """Balanced accuracy with each recording held out in turn, beside that of trials that were cut beforehand."""

    def score(model: eegcodec.Model, source: str | Trials, truth: Sequence[str]) -> float:
        results = eegcodec.decode(eegcodec.encode(source, model), model=model)
        return balanced_accuracy_score(truth, [result.label or "" for result in results])

    dataset, scores = read_dataset(cut), []
    runs = np.array(dataset.runs)
    for held, run in zip(recordings, dict.fromkeys(runs), strict=True):
        model = eegcodec.train([path for path in recordings if path != held], events=events, seed=seed)
        truth = [c.label for _, cuts in open_playback(held, model.manifest.preprocessing).play() for c in cuts]
        test = dataset.select(runs == run)
        other = eegcodec.train(dataset.select(runs != run), seed=seed)
        scores.append((score(model, held, truth), score(other, test.trials, test.labels)))
        print(f"{held}: {scores[-1][0]:.1%} of {len(truth)}; cut beforehand, {scores[-1][1]:.1%} of {len(test)}")
    print("Mean: {:.1%}; cut beforehand, {:.1%}".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
