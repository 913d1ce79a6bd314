"""Where torch runs a pretrained model or a baseline."""

import torch

from eidformat.errors import InputError


def choose_device(device: str | None) -> str:
    """The device named, if torch finds it; with none named, a GPU where there is one."""
    found = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    found += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if device is None:
        return found[0]
    if device not in found and f"{device}:0" not in found:
        raise InputError(f"There is no device {device} here; torch finds {', '.join(found)}.")
    return device
