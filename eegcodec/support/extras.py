"""One clear line where an optional dependency is missing."""

from importlib.util import find_spec

from eidformat.errors import EidError

_MODULES = {
    "train": ("torch", "onnx", "onnxscript"),
    "image": ("torch", "torchvision", "diffusers", "transformers"),
    "paper": ("torch", "onnx", "onnxscript", "compressai", "open_clip", "transformers"),
    "pictures": ("torch", "open_clip", "transformers"),
    "baselines": ("torch", "braindecode"),
    "metrics": ("torch", "torchvision", "torchmetrics", "torch_fidelity"),
    "dask": ("distributed",),
    "live": ("pylsl",),
}
_PART_OF = {"pictures": "train", "baselines": "paper", "metrics": "paper"}


class MissingExtraError(EidError):
    """A feature needs an extra that is not installed."""


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        extra = _PART_OF.get(extra, extra)
        raise MissingExtraError(
            f'{purpose} needs the {extra} extra. In a checkout of eidcodec, run: pip install ".[{extra}]"'
        )
