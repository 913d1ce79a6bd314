"""The rows that ours stand beside: decoders of the uncompressed signal, and sending what they decode."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.decomposition import PCA

from eegcodec.data.folds import MAX_FOLDS
from eegcodec.data.pictures import from_each, miniatures_of, thumbnail_of
from eegcodec.embeddings.images import DEFAULT_IMAGE_MODEL, embed_pictures
from eegcodec.embeddings.text import embed
from eegcodec.support.extras import has_extra
from eegcodec.training.options import NO_IMAGE_MODEL
from eidbench.settings import CODECS, Settings
from eidbench.zero_shot.lesson import Embedder, Lesson, Scorer, Whitener, by_cosine
from eidbench.zero_shot.linear import forward_model, ridge_regression
from eidbench.zero_shot.ranks import Ranks
from eidbench.zero_shot.task import AVERAGED, SINGLE, Stimuli, Task, means_of
from eidbench.zero_shot.waveforms import peer_ranks

RIDGE = "ridge regression"
CONTRASTIVE = "contrastive network"
FORWARD = "linear forward model"

_EEG = "the EEG"
_RAW_BITS = 16  # a sample, as the paper counts
_COMPONENTS = 48
_REACH = 4.0  # standard deviations of a component that its byte spans either way
_EPOCHS, _QUICK_EPOCHS = 100, 10
_ASSUMED_SECONDS = 1.0  # in a trial of no known sampling rate


@dataclass(frozen=True)
class _Wire:
    """A way to write embeddings, trials × dimensions, as bytes, and to read them back."""

    name: str
    write: Callable[[np.ndarray], bytes]
    read: Callable[[bytes], np.ndarray]


def obstacle(task: Task) -> str | None:
    """Why the references cannot be fitted."""
    if task.train is None or len(set(task.train.labels)) < 2 * MAX_FOLDS:
        return f"the data has fewer than {2 * MAX_FOLDS} training labels"
    if task.test.dataset.images and not has_extra("pictures"):
        return "they need the pictures extra"
    return None


def reference_ranks(
    task: Task, settings: Settings, step: Callable[[str], object]
) -> Iterator[tuple[str, str, str, Ranks]]:
    """Each method, what it sends, a condition of the test, and its ranks there."""
    train, test, options = task.train, task.test, settings.options
    assert train is not None
    step("Embedding the stimuli")
    known, unseen = _centred(*(_embeddings(stimuli, settings) for stimuli in (train, test)))
    whiten = Whitener(train.dataset.trials.data)
    lesson = Lesson(whiten(train.dataset.trials.data), train.rows, known)
    trials = {SINGLE: whiten(test.dataset.trials.data)}
    if AVERAGED in test.conditions:
        trials[AVERAGED] = means_of(trials[SINGLE], test.rows)

    def uncompressed(scorer: Scorer, candidates: np.ndarray, condition: str) -> Ranks:
        bits = _RAW_BITS * test.dataset.trials.data[0].size
        return Ranks.from_scores(scorer(trials[condition], candidates), test.truth(condition), bits)

    def sent(embedder: Embedder, wire: _Wire, condition: str) -> Ranks:
        written = wire.write(embedder(trials[condition]))
        scores = by_cosine(lambda _: wire.read(written))(trials[condition], unseen)
        return Ranks.from_scores(scores, test.truth(condition), 8 * len(written) / len(scores))

    step(f"Fitting {RIDGE}")
    embedders = {RIDGE: ridge_regression(lesson, train.labels)}
    if train.dataset.images:
        from eidbench.zero_shot.contrastive import contrastive_network

        step(f"Training the {CONTRASTIVE}")
        sfreq = train.dataset.trials.sfreq or train.dataset.trials.data.shape[2] / _ASSUMED_SECONDS
        epochs = _QUICK_EPOCHS if settings.quick else _EPOCHS
        embedders[CONTRASTIVE] = contrastive_network(
            lesson, train.labels, sfreq / whiten.step, epochs, options.seed, options.device
        )
    for name, embedder in embedders.items():
        wires = (_half_floats(known.shape[1]), _components(embedder(lesson.trials)))
        for condition in trials:
            yield name, _EEG, condition, uncompressed(by_cosine(embedder), unseen, condition)
            for wire in wires:
                yield name, wire.name, condition, sent(embedder, wire, condition)

    step(f"Fitting the {FORWARD}")
    if train.dataset.images:
        known_layout, unseen_layout = _centred(_miniatures(train), _miniatures(test))
        known, unseen = np.hstack([known, known_layout]), np.hstack([unseen, unseen_layout])
    scorer = forward_model(Lesson(lesson.trials, lesson.rows, known), train.labels)
    for condition in trials:
        yield FORWARD, _EEG, condition, uncompressed(scorer, unseen, condition)

    for peer, condition in product((name for name in CODECS if name in settings.baselines), trials):
        step(f"{peer.upper()} on {condition} trials")
        for bound, ranks in peer_ranks(peer, test, condition, lambda decoded: scorer(whiten(decoded), unseen)):
            yield f"{peer.upper()}, then the forward model", bound, condition, ranks


def _embeddings(stimuli: Stimuli, settings: Settings) -> np.ndarray:
    options, images = settings.options, stimuli.dataset.images
    if images:
        named = None if options.image_model == NO_IMAGE_MODEL else options.image_model
        pictures = [images[trial] for trial in stimuli.first_trials]
        return embed_pictures(pictures, named or DEFAULT_IMAGE_MODEL, options.device, progress=True)
    return embed([options.label_prompt.replace("{}", label) for label in stimuli.labels], options.label_space)


def _miniatures(stimuli: Stimuli) -> np.ndarray:
    assert stimuli.dataset.images is not None
    paths = [stimuli.dataset.images[trial] for trial in stimuli.first_trials]
    return miniatures_of(np.array(from_each(paths, thumbnail_of)))


def _centred(known: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both about the mean of the known vectors, whose mean square length becomes 1."""
    mean, spread = known.mean(axis=0), float(np.sqrt(known.var(axis=0).sum())) or 1.0
    return (known - mean) / spread, (unseen - mean) / spread


def _half_floats(size: int) -> _Wire:
    return _Wire(
        "embedding, float16",
        lambda embeddings: embeddings.astype(np.float16).tobytes(),
        lambda written: np.frombuffer(written, np.float16).reshape(-1, size).astype(np.float32),
    )


def _components(examples: np.ndarray) -> _Wire:
    """A byte for each of the first principal components of `examples`, which both ends know."""
    size = min(_COMPONENTS, *examples.shape)
    basis = PCA(size, random_state=0).fit(examples)
    most = np.iinfo(np.int8).max
    steps = _REACH / most * np.sqrt(basis.explained_variance_) + np.finfo(np.float32).tiny
    return _Wire(
        f"embedding, {size} bytes",
        lambda embeddings: (basis.transform(embeddings) / steps).round().clip(-most, most).astype(np.int8).tobytes(),
        lambda written: basis.inverse_transform(np.frombuffer(written, np.int8).reshape(-1, size) * steps),
    )
