"""Compares a model file with the torch codecs that it was exported from."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from torch.nn.functional import normalize

from eegcodec.semantic.latents import analyse, pack, synthesise, unpack
from eegcodec.training.paper import profile
from eidformat.container import Kind

FLUSH_BITS = 16


@contextmanager
def kept_codecs():
    """Yield a dict that gains the first codec that training exports for each layer."""
    codecs, export = {}, profile.layer_members

    def keep(codec, lesson, needed):
        codecs.setdefault(Kind[lesson.layer.upper()], codec)
        return export(codec, lesson, needed)

    with patch.object(profile, "layer_members", keep):
        yield codecs


@torch.no_grad()
def check_agreement(model, codecs, trials):
    """The latents, the decoded values and the bits of `trials` must be what torch and CompressAI say."""
    kinds, batch = tuple(model.needs), torch.from_numpy(trials)
    unrounded, sent = analyse(model, [trials], kinds, rounded=False), analyse(model, [trials], kinds)
    payloads = {kind: pack(model, sent, kind) for kind in kinds}
    received = unpack(model, len(trials), payloads)
    outputs = {kind: torch.from_numpy(values).flatten(1) for kind, values in synthesise(model, received).items()}
    for kind in kinds:
        codec, context = codecs[kind], [outputs[need] for need in model.needs[kind]]
        latent_error = np.abs((codec.encoder(batch) - codec.medians).numpy() - unrounded.values[kind]).max()
        wanted = codec.decoder(torch.from_numpy(received.values[kind]) + codec.medians, *context)
        same_scale = (lambda values: values) if kind == Kind.SCL else normalize
        output_error = float((same_scale(wanted) - same_scale(outputs[kind])).abs().max())
        estimate, bits = float(codec(batch, *context)[1].sum()), 8 * len(payloads[kind])
        print(
            f"{kind.name}: {bits / len(trials):.1f} bits a trial, estimated {estimate / len(trials):.1f}; "
            f"largest difference {latent_error:.1e} in latents, {output_error:.1e} in outputs"
        )
        assert np.array_equal(received.values[kind], sent.values[kind])
        assert latent_error < 1e-3
        assert output_error < 1e-4 < float(wanted.std(dim=0).max())
        assert abs(bits - estimate) <= 0.02 * estimate + FLUSH_BITS
