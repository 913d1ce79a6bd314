"""EEGNet (Lawhern et al. 2018), from braindecode."""

from unittest.mock import patch

from mne.channels import DigMontage, make_standard_montage
from torch import nn

from eegcodec.support.notes import quiet_libraries


def eegnet(channels: int, samples: int, classes: int, sfreq: float | None) -> nn.Module:
    """EEGNet-8,2, with up to eight spatial filters a band where there are many classes to tell apart."""
    # The warnings, and the montages that MNE 1.14 no longer has by their old names, are of models that we do not use.
    with quiet_libraries(), patch("mne.channels.make_standard_montage", _renamed_montage):
        from braindecode.models import EEGNet

    network: nn.Module = EEGNet(
        n_chans=channels,
        n_outputs=classes,
        n_times=samples,
        D=min(8, max(2, classes // 4)),
        kernel_length=max(2, min(64, round((sfreq or 128) / 2))),
        pool1_kernel_size=min(4, max(1, samples // 8)),
        pool2_kernel_size=min(8, max(1, samples // 32)),
        batch_norm_momentum=0.1,  # the default needs hundreds of steps before validation means anything
        final_layer_with_constraint=True,
        norm_rate=1.0,
    )
    return network


def _renamed_montage(kind: str) -> DigMontage:
    return make_standard_montage(kind.replace("standard_", "colin27_"))
