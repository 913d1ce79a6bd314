"""A caption decoder in DeCap's manner: a small transformer that learns, from text alone, to undo the text model."""

import json
import math

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import nn
from torch.nn.functional import cross_entropy, normalize
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from eegcodec.data.names import clean_text
from eegcodec.embeddings.text import embed
from eegcodec.readers.table import read_text
from eegcodec.semantic.captions import BOUNDARY, MAX_PIECE_LENGTH, MAX_TOKENS, SPACE
from eegcodec.support.files import PathLike
from eegcodec.training.export import export
from eegcodec.training.options import Options
from eegcodec.training.targets import Members, Texts
from eegcodec.training.transformer import PrefixTransformer
from eidformat.errors import InputError

_VOCABULARY = 8192
_BATCH = 64
_SMALL = (96, 2)  # width and depth
_LARGE = (256, 4)
_LEARNING_RATE = 3e-3  # for the small transformer
_STEPS_PER_TEXT = 0.4
_LEAST_STEPS, _MOST_STEPS = 150, 50_000
_LARGE_CORPUS = 10_000  # texts, from which the larger transformer is used
_COMPONENTS = 256
_RIDGE = 0.05  # of the mean variance; directions with less than this are not raised to full strength
_BLURRED_SHARE = 0.3  # of the examples, which are means of several captions
_BLURRED_WITH = 7  # further captions in each such mean
_NOISE = 0.3  # added to the whitened prefix
_IGNORED = -100  # by cross_entropy


def read_corpus(path: PathLike) -> list[str]:
    """The captions of a UTF-8 text file, one a line, spelled as those of a dataset are."""
    try:
        lines = read_text(path).splitlines()
    except OSError as error:
        raise InputError(f"Cannot read the caption corpus {path}: {error}") from None
    if not (captions := list(filter(None, map(clean_text, lines)))):
        raise InputError(f"The caption corpus {path} is empty. It needs one caption a line.")
    return captions


def captioner_members(captions: Texts, corpus: list[str], anchors: np.ndarray | None, options: Options) -> Members:
    """Train the decoder. Pass `anchors` where the ICL's embedding is not in the text model's space, but in theirs."""
    extra = sorted(set(corpus) - set(captions.names))
    texts = captions.names + extra
    vectors = captions.vectors
    if extra:
        vectors = np.vstack([vectors, embed(extra, options.caption_space, options.device)])
    pieces, tokens = _tokenise(texts)
    prefix = Prefix(torch.from_numpy(vectors))
    width, depth = _LARGE if len(texts) >= _LARGE_CORPUS else _SMALL
    transformer = PrefixTransformer(prefix.size, len(pieces), MAX_TOKENS + 1, width, depth)
    _train(prefix.to(options.device), transformer.to(options.device), torch.from_numpy(vectors), tokens, options)
    reader = prefix if anchors is None else nn.Sequential(Memory(anchors, captions.vectors), prefix)
    return {
        "captions/pieces.json": json.dumps(pieces).encode(),
        "captions/prefix.onnx": export(reader, {"icl": (vectors if anchors is None else anchors).shape[1:]}),
        "captions/generator.onnx": export(_NextToken(transformer), {"prefix": (prefix.size,), "tokens": (None,)}),
    }


class Prefix(nn.Module):
    """Whitens an embedding, because a text model gives `left` against `right` a tiny share of its variance."""

    def __init__(self, vectors: torch.Tensor) -> None:
        super().__init__()
        mean = vectors.mean(dim=0)
        variance, directions = torch.linalg.eigh((vectors - mean).T.double() @ (vectors - mean).double() / len(vectors))
        self.size = min(_COMPONENTS, *vectors.shape)
        kept = variance[-self.size :].clamp(min=0)
        whitening = directions[:, -self.size :] / (kept + _RIDGE * kept.mean() + 1e-9).sqrt()
        self.mean, self.whitening = nn.Buffer(mean), nn.Buffer(whitening.float())

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        return (normalize(embeddings) - self.mean) @ self.whitening


class Memory(nn.Module):
    """DeCap's projection: the training captions' own embeddings, weighted by how likely each caption is."""

    def __init__(self, anchors: np.ndarray, vectors: np.ndarray) -> None:
        super().__init__()
        self.anchors, self.vectors = nn.Buffer(torch.tensor(anchors.T)), nn.Buffer(torch.tensor(vectors))

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        return (embeddings @ self.anchors).softmax(dim=1) @ self.vectors


class _NextToken(nn.Module):
    def __init__(self, transformer: PrefixTransformer) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, prefix: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        return self.transformer.scores(self.transformer(prefix, tokens.long())[:, -1])


def _tokenise(texts: list[str]) -> tuple[list[str], list[torch.Tensor]]:
    """Byte-pair pieces, and each text's tokens between two boundaries. Joining pieces needs no tokeniser."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(SPACE)
    trainer = trainers.BpeTrainer(vocab_size=_VOCABULARY, max_token_length=MAX_PIECE_LENGTH, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    encoded = [encoding.tokens[:MAX_TOKENS] for encoding in tokenizer.encode_batch(texts)]
    pieces = ["", *sorted({piece for text in encoded for piece in text})]
    place = {piece: token for token, piece in enumerate(pieces)}
    return pieces, [torch.tensor([BOUNDARY, *(place[piece] for piece in text), BOUNDARY]) for text in encoded]


def _train(
    prefix: Prefix, transformer: PrefixTransformer, vectors: torch.Tensor, tokens: list[torch.Tensor], options: Options
) -> None:
    steps = min(max(math.ceil(_STEPS_PER_TEXT * len(tokens)), _LEAST_STEPS), _MOST_STEPS)
    rate = _LEARNING_RATE * _SMALL[0] / transformer.width
    optimiser = torch.optim.AdamW(transformer.parameters(), rate, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1, cycle_momentum=False)
    for _ in tqdm(range(steps), "Training the captioner", leave=False, disable=None if options.progress else True):
        rows, embeddings = _examples(vectors)
        batch = pad_sequence([tokens[row] for row in rows], True, _IGNORED).to(options.device)
        seen = prefix(embeddings.to(options.device))
        hidden = transformer(seen + _NOISE * torch.randn_like(seen), batch[:, :-1].clamp(min=0))
        cross_entropy(transformer.scores(hidden).flatten(0, 1), batch[:, 1:].flatten()).backward()
        nn.utils.clip_grad_norm_(transformer.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def _examples(vectors: torch.Tensor) -> tuple[list[int], torch.Tensor]:
    """Captions to write, and the embeddings to write them from.

    An ICL that is unsure decodes the mean of the captions that it finds likely. So some examples are such means, and
    their caption is drawn from the mixture: the decoder learns to answer with the likeliest words.
    """
    candidates = torch.randint(len(vectors), (_BATCH, 1 + _BLURRED_WITH))
    weights = (3 * torch.rand(_BATCH, 1) * torch.randn(candidates.shape)).softmax(dim=1)
    weights[round(_BLURRED_SHARE * _BATCH) :] = torch.eye(1, candidates.shape[1])
    rows = candidates.gather(1, torch.multinomial(weights, 1))
    return rows.flatten().tolist(), (weights[:, :, None] * vectors[candidates]).sum(dim=1)
