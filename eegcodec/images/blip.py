"""Captions pictures with BLIP, through transformers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import BlipForConditionalGeneration, BlipProcessor

from eegcodec.data.pictures import read_picture
from eegcodec.support.devices import choose_device
from eegcodec.support.pretrained import loading

# Unprompted, BLIP-large begins some captions with a non-word such as "arafed". The prompt is left out of the caption:
# three words that all captions shared would raise every BLEU and ROUGE score.
PROMPT = "a photo of"

_BATCH = 8
_MAX_TOKENS = 40
_READ_SIDE = 1024  # more than BLIP looks at


def caption_pictures(paths: Sequence[Path], name: str, device: str | None, progress: bool) -> list[str]:
    """Decode greedily, so that a machine repeats its captions. `name` is a hub name or a folder."""
    device = choose_device(device)
    # Otherwise transformers asks the hub to convert pickled weights, and loads them from an unreviewed pull request.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    with loading("captioning model", name, "blip"):
        processor = BlipProcessor.from_pretrained(name, trust_remote_code=False)
        loaded: Any = BlipForConditionalGeneration.from_pretrained(
            name, dtype=_precision(device), use_safetensors=True, output_loading_info=True
        )
        model, report = loaded
        if report["missing_keys"]:  # transformers would fill them with random numbers
            raise ValueError(f"it lacks {len(report['missing_keys'])} of the weights of a BLIP captioner.")
        model.to(device)
    captions: list[str] = []
    with tqdm(desc="Captioning", total=len(paths), unit="picture", disable=not progress, delay=1) as bar:
        for start in range(0, len(paths), _BATCH):
            pictures = [read_picture(path, _READ_SIDE) for path in paths[start : start + _BATCH]]
            with torch.inference_mode():
                inputs = processor(images=pictures, text=[PROMPT] * len(pictures), return_tensors="pt")
                tokens = model.generate(**inputs.to(device, model.dtype), max_new_tokens=_MAX_TOKENS, do_sample=False)
            prompted = inputs["input_ids"].shape[1] - 1  # BLIP drops the prompt's closing token
            captions += processor.batch_decode(tokens[:, prompted:], skip_special_tokens=True)
            bar.update(len(pictures))
    return captions


def _precision(device: str) -> torch.dtype:
    """bfloat16 where the CPU has instructions for it. Elsewhere it is emulated, and slower than float32."""
    features = torch.cpu.get_capabilities()
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if device == "cpu" and native else torch.float32
