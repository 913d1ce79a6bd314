"""EEGNet (Lawhern et al. 2018), from braindecode."""

from torch import nn

from eegcodec.support.notes import quiet_libraries


def eegnet(channels: int, samples: int, classes: int, sfreq: float | None) -> nn.Module:
    """EEGNet-8,2, with up to eight spatial filters a band where there are many classes to tell apart."""
    with quiet_libraries():  # about models that we do not use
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
