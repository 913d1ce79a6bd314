"""Sentence embeddings: the space in which latents carry labels and captions."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from eegcodec.embeddings.clip import clip_embedder, is_clip
from eegcodec.support.errors import option
from eegcodec.support.extras import require_extra
from eegcodec.support.pretrained import cause_of, limit_hub_wait
from eidformat.errors import ModelError

DEFAULT_TEXT_MODEL = "all-MiniLM-L6-v2"

Embedder = Callable[[list[str]], np.ndarray]

_DEFAULT_AS_ONNX = "Xenova/all-MiniLM-L6-v2"  # the same weights, in a form that needs no torch
_BATCH = 128
_MAX_TOKENS = 256  # where sentence-transformers cuts a text for this model


def embed(texts: Sequence[str], text_model: str = DEFAULT_TEXT_MODEL, device: str = "cpu") -> np.ndarray:
    """Unit vectors, texts × dimensions. `text_model` is a Hugging Face name, a folder, or as `is_clip` says.

    `device` is for the models that run in torch, which the default one does not.
    """
    embedder = _load(text_model, device)
    vectors = np.concatenate([embedder(list(texts[start : start + _BATCH])) for start in range(0, len(texts), _BATCH)])
    return unit_rows(vectors.astype(np.float32))


def public_name(text_model: str) -> str:
    """How a model file names its text model: a folder by its last part only, to keep the user's paths out of it."""
    return Path(text_model).resolve().name if Path(text_model).is_dir() else text_model


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@cache
def _load(text_model: str, device: str) -> Embedder:
    if text_model != DEFAULT_TEXT_MODEL:
        require_extra("train", f"The text model {text_model}")
    limit_hub_wait()
    try:
        if is_clip(text_model):
            return clip_embedder(text_model, device)
        return _default() if text_model == DEFAULT_TEXT_MODEL else _sentence_transformer(text_model, device)
    except Exception as error:  # the hub, its HTTP client and the loaders share no narrower base
        raise ModelError(
            f"Cannot load the text model {text_model}: {cause_of(error)}\n"
            f"Check the name and the network, or pass a folder that holds it, or another, with {option('text_model')}."
        ) from None


def _default() -> Embedder:
    import onnxruntime as ort
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_DEFAULT_AS_ONNX, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    session = ort.InferenceSession(hf_hub_download(_DEFAULT_AS_ONNX, "onnx/model.onnx"))

    def embedder(texts: list[str]) -> np.ndarray:
        encodings = tokenizer.encode_batch(texts)
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        return np.asarray((tokens * mask[:, :, None]).sum(axis=1))

    return embedder


def _sentence_transformer(name: str, device: str) -> Embedder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device=device, trust_remote_code=False)
    return lambda texts: np.asarray(model.encode(texts, show_progress_bar=False))
