"""One fit within one bit budget: its layers, how each is read, and the members of its model file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eegcodec.data.contrasts import CONTRASTS
from eegcodec.data.pictures import MINIATURE_SIDE
from eegcodec.training.fitted import Targets, prior_members
from eegcodec.training.forward.fit import Expectation, Fit, level_of
from eegcodec.training.forward.layers import Layer, entropy, joined, level_table, next_layer, noise_at, prior_of
from eegcodec.training.forward.likelihood import Reading, remainder, second_moment
from eegcodec.training.forward.shortlist import Shortlist, Templates
from eegcodec.training.graphs import trace
from eegcodec.training.targets import Members
from eidformat.latents import THUMBNAIL_SIDE

_SHARES = {"ocl": 0.15, "icl": 0.15}  # of the directions that are left, where there is a layer above


@dataclass(frozen=True)
class Tuning:
    """What held-out trials decide."""

    trust: float  # see `Fit.labels`
    shortlist: Shortlist | None = None
    focused: bool = False  # see `Templates.of`
    sharpness: dict[str, float] = field(default_factory=dict)  # of "labels", "shortlist", "captions" and each layer


@dataclass(frozen=True)
class Design:
    """The OCL's latent is any shortlist, the noise level, and projections. Those above it are projections alone."""

    fit: Fit
    budgets: dict[str, float]  # of each layer, in order; the OCL's is apart from its shortlist
    tuning: Tuning
    searchable: bool  # whether the stimuli's meaning is an image embedding

    @cached_property
    def labels(self) -> Expectation:
        return self.fit.labels(self.tuning.trust)

    @cached_property
    def captions(self) -> Expectation:
        meanings = self.fit.meanings
        means = meanings.means
        if not self.searchable:
            means = means + (self.labels.means - self.fit.names.means)[self.fit.stimuli.labels]
        by_caption = self.fit.by_caption(means)
        within = second_moment(means - by_caption[self.fit.stimuli.captions])
        return Expectation(by_caption, remainder(meanings.explained, within), meanings.unexplained + within)

    @cached_property
    def layers(self) -> dict[str, Layer]:
        fit = self.fit
        predictable = fit.pictures.explained + remainder(self.labels.explained, fit.pictures.explained)
        wanted = {"ocl": self.labels.explained, "icl": fit.meanings.explained, "scl": fit.pictures.explained}
        layers: dict[str, Layer] = {}
        for name, bits in self.budgets.items():
            share = 1.0 if name == list(self.budgets)[-1] else _SHARES[name]
            spare = bits - entropy(self._level_table) if name == "ocl" else bits
            layers[name] = next_layer(list(layers.values()), wanted[name], predictable, fit.signal, spare, share)
        return layers

    @cached_property
    def templates(self) -> Templates:
        return Templates.of(self.fit.responses, self.tuning.focused)

    def up_to(self, top: str) -> Layer:
        return joined(list(self.layers.values())[: list(self.layers).index(top) + 1])

    def reading(self, what: str) -> Reading:
        """For "labels", for "captions", or for pictures from the layers up to the one named."""
        if what == "labels":
            top, expectation = "ocl", self.labels
        elif what == "captions":
            top, expectation = "icl", self.captions
        else:
            top, expectation = what, self.fit.pictures
        return Reading.of(self.up_to(top), expectation.unexplained).sharpened(self.tuning.sharpness.get(what, 1.0))

    def features(self, trials: np.ndarray) -> np.ndarray:
        """A trial's precision, and its projections times that, so that a mean of features weighs each repetition."""
        responses = self.fit.responses
        on_grid = responses.grid(trials - responses.centre)
        filters = [self.fit.filters @ joined(list(self.layers.values())).basis]
        if self.tuning.shortlist:
            filters.append(self.templates.filters)
        precision = 1 / self.fit.noise(on_grid)
        return np.concatenate([precision, on_grid @ np.hstack(filters) * precision], axis=1)

    def members(self, targets: Targets) -> Members:
        labels, forward = self.reading("labels"), self.fit.forward
        members: Members = {
            "front.onnx": trace(self.features, {"trials": self.fit.responses.centre.shape}),
            "labels/anchors": labels.anchors(self.labels.means),
            "labels/placer.onnx": trace(
                lambda text: labels.anchors(forward.name(text)), {"text": forward.name.centre.shape}
            ),
        }
        decoders: dict[str, Callable[[np.ndarray], np.ndarray]] = {"ocl": self._label_embedding}
        if "icl" in self.layers and targets.captions:
            decoders["icl"] = self._evidence("captions")
            members |= targets.captions.caption_members(self.reading("captions").anchors(self.captions.means))
        if "scl" in self.layers and targets.pictures:
            decoders["scl"] = self._drawing(targets.pictures.thumbnails)
        features = 1 + sum(len(layer.steps) for layer in self.layers.values())
        features += self.tuning.shortlist.labels if self.tuning.shortlist else 0
        needed = 0
        for name in self.layers:
            tables = self._tables(name)
            members |= prior_members(name, prior_of(tables, needed))
            needed += len(tables)
            members[f"{name}/encoder.onnx"] = trace(self._encoder(name), {"features": (features,), "repetitions": (1,)})
            members[f"{name}/decoder.onnx"] = trace(decoders[name], {"latents": (needed,)})
            if self.searchable and "scl" in self.layers:
                members[f"{name}/query.onnx"] = trace(self._evidence(name), {"latents": (needed,)})
                members[f"{name}/placer.onnx"] = self._picture_placer(name)
        return members

    @cached_property
    def _level_table(self) -> np.ndarray:
        return level_table(level_of(self.fit.noise(self.fit.responses.sample))[:, 0])

    @cached_property
    def _level_column(self) -> int:
        return len(self.tuning.shortlist.tables) if self.tuning.shortlist else 0

    def _tables(self, name: str) -> np.ndarray:
        if name != "ocl":
            return self.layers[name].tables
        listed = [self.tuning.shortlist.tables] if self.tuning.shortlist else []
        return np.vstack([*listed, self._level_table, self.layers[name].tables])

    def _encoder(self, name: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        layer, stop = self.layers[name], 1 + len(self.up_to(name).steps)
        products = 1 + sum(len(each.steps) for each in self.layers.values())

        def encode(features: np.ndarray, repetitions: np.ndarray) -> np.ndarray:
            precision = features[:, :1]
            noise = 1 / (precision * repetitions)
            level = level_of(noise)
            values = features[:, stop - len(layer.steps) : stop] / precision / layer.units(noise_at(level))
            if name != "ocl":
                return values
            parts = [level, values]
            if self.tuning.shortlist:
                scores = self.templates.scores(features[:, products:] / precision, noise)
                parts.insert(0, self.tuning.shortlist.encode(scores * self.tuning.sharpness["shortlist"]))
            return np.concatenate(parts, axis=1)

        return encode

    def _evidence(self, what: str) -> Callable[[np.ndarray], np.ndarray]:
        reading, column = self.reading(what), self._level_column
        return lambda latents: reading.evidence(latents[:, column : column + 1], latents[:, column + 1 :])

    def _label_embedding(self, latents: np.ndarray) -> np.ndarray:
        evidence = self._evidence("labels")(latents)
        if not self.tuning.shortlist:
            return evidence
        scores = evidence @ self.reading("labels").anchors(self.labels.means).T
        return np.concatenate([evidence, self.tuning.shortlist.corrections(latents, scores)], axis=1)

    def _picture_placer(self, name: str) -> bytes:
        reading, stimuli = self.reading(name), self.fit.stimuli

        def place(embedding: np.ndarray, miniature: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
            layout = np.concatenate([miniature, contrasts], axis=1) * stimuli.layout_gains
            return reading.anchors(self.fit.forward.expected(embedding, layout))

        shapes = {"embedding": stimuli.meaning.shape[1:], "miniature": (3 * MINIATURE_SIDE**2,)}
        return trace(place, shapes | {"contrasts": (CONTRASTS,)})

    def _drawing(self, thumbnails: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The mean thumbnail given the latents, were pixels and responses jointly Gaussian."""
        shown, column = self.fit.responses.weights > 0, self._level_column
        reading = Reading.of(self.up_to("scl"), self.fit.signal)
        size = len(reading.doubts)
        assert self.fit.stimuli.pictures is not None
        pixels = thumbnails[self.fit.stimuli.pictures[shown]].reshape(shown.sum(), -1) / np.float32(255)
        mean = pixels.mean(axis=0)
        pixels -= mean
        covariance = reading.anchors(self.fit.pictures.means[shown])[:, :size].T @ pixels / len(pixels)

        def draw(latents: np.ndarray) -> np.ndarray:
            evidence = reading.evidence(latents[:, column : column + 1], latents[:, column + 1 :])
            return (evidence[:, :size] @ covariance + mean).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)

        return draw
