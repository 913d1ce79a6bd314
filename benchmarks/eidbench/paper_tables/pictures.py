"""Tables III and IV: pictures generated from each combination of layers, and their scores."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from eegcodec.data.pictures import picture_bytes, read_picture
from eegcodec.images.diffusion import Diffusion, Painter
from eegcodec.images.prompts import fuse
from eegcodec.readers.table import save_table
from eegcodec.semantic.answers import Decoded
from eegcodec.support.files import atomic_path, write_file
from eidbench.image_metrics import ImageMetrics
from eidbench.metrics import picture_scores
from eidbench.paper_tables.codec import NO_CAPTIONS, Codec
from eidbench.paper_tables.subjects import Rows, key_of
from eidbench.published import TABLE_IV
from eidformat.container import Kind

COMBINATIONS = {name: {Kind[layer] for layer in name.split(" + ")} for name in TABLE_IV}
SCORED_SIDE = 256

_READ_SIDE = 1024


class PictureScorer:
    """Raises at once where the generator cannot be had, so that no training is waiting on it."""

    def __init__(self, diffusion: Diffusion) -> None:
        self._painter = Painter(replace(diffusion, progress=False))
        self._painter.check_steps()
        self._painter.pipeline  # noqa: B018
        self._progress = diffusion.progress
        self._recipe = asdict(replace(diffusion, device=None, progress=False))
        self.metrics = ImageMetrics(diffusion.device)

    def rows(self, codec: Codec) -> Rows:
        """Pictures are kept, and named by what they were drawn from, so that combinations and reruns share them."""
        subject = codec.subject
        (subject.folder / "pictures").mkdir(exist_ok=True)
        truth = _stack(subject.test.images or ())
        rows: Rows = {}
        index = []
        for name, kinds in COMBINATIONS.items():
            if not kinds <= codec.model.needs.keys():
                rows[name] = NO_CAPTIONS
                continue
            coded = codec.code(*kinds)
            results = tqdm(coded.results, name, unit="picture", leave=False, disable=None if self._progress else True)
            drawn = list(self._draw(results, kinds, subject.folder / "pictures"))
            index += [(name, trial, prompt, f"pictures/{path.name}") for trial, (prompt, path) in enumerate(drawn)]
            pictures = _stack(path for _, path in drawn)
            scores = {"ssim": picture_scores(pictures, truth)["ssim"]} | self.metrics.scores(pictures, truth)
            rows[name] = {"bps": coded.bps, "black": float(np.mean(~pictures.any(axis=(1, 2, 3))))} | scores
        with atomic_path(subject.folder / "pictures.csv", force=True) as scratch:
            save_table(scratch, ("layers", "trial", "prompt", "picture"), index)
        return rows

    def _draw(self, results: Iterable[Decoded], kinds: set[Kind], folder: Path) -> Iterator[tuple[str, Path]]:
        for result in results:
            caption = result.caption if Kind.ICL in kinds else None
            prompt = fuse(result.label or "", caption) if Kind.OCL in kinds else caption or ""
            thumbnail = result.thumbnail if Kind.SCL in kinds else None
            key = key_of(self._recipe, prompt, None if thumbnail is None else thumbnail.tobytes().hex())
            path = folder / f"trial-{result.trial}-{key}.png"
            if not path.exists():
                write_file(path, [picture_bytes(self._painter.draw(prompt, thumbnail, result.trial))])
            yield prompt, path


def _stack(paths: Iterable[Path]) -> np.ndarray:
    size = (SCORED_SIDE, SCORED_SIDE)
    return np.array(
        [np.asarray(read_picture(path, _READ_SIDE).resize(size, Image.Resampling.BICUBIC)) for path in paths]
    )
