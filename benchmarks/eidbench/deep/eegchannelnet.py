"""EEG-ChannelNet (Palazzo et al. 2020): dilated temporal filters, spatial filters, then residual blocks."""

import torch
from torch import Tensor, nn

_DILATIONS = (1, 2, 4, 8)
_TEMPORAL_KERNEL = 33
_TEMPORAL_MAPS, _SPATIAL_MAPS, _EMBEDDING = 10, 50, 1000
_SPATIAL_BRANCHES = _STAGES = 4

Pair = tuple[int, int]  # along channels, along time


class EEGChannelNet(nn.Module):
    def __init__(self, channels: int, samples: int, classes: int, width: float) -> None:
        super().__init__()
        temporal, spatial = (max(2, round(maps * width)) for maps in (_TEMPORAL_MAPS, _SPATIAL_MAPS))
        self.temporal = nn.ModuleList(
            _unit(1, temporal, (1, _TEMPORAL_KERNEL), (1, 2), (0, step * (_TEMPORAL_KERNEL // 2)), (1, step))
            for step in _DILATIONS
        )
        heights = [channels // share | 1 for share in range(1, _SPATIAL_BRANCHES + 1)]  # odd, so that branches align
        self.spatial = nn.ModuleList(
            _unit(temporal * len(_DILATIONS), spatial, (height, 1), (2, 1), (height // 2, 0)) for height in heights
        )
        maps, size = spatial * _SPATIAL_BRANCHES, ((channels + 1) // 2, (samples + 1) // 2)
        self.stages = nn.Sequential()
        for _ in range(_STAGES):
            shrink, size = _shrinking(maps, maps, size, 2)
            self.stages.extend([_Residual(maps), shrink])
        last, size = _shrinking(maps, spatial, size, 1)
        self.head = nn.Sequential(
            last,
            nn.Flatten(),
            nn.Linear(spatial * size[0] * size[1], _EMBEDDING),
            nn.ReLU(),
            nn.Linear(_EMBEDDING, classes),
        )

    def forward(self, trials: Tensor) -> Tensor:
        maps = trials[:, None]
        for branches in (self.temporal, self.spatial):
            maps = torch.cat([branch(maps) for branch in branches], dim=1)
        return self.head(self.stages(maps))


class _Residual(nn.Module):
    def __init__(self, maps: int) -> None:
        super().__init__()
        last = nn.BatchNorm2d(maps)
        nn.init.zeros_(last.weight)  # each block starts as the identity, which a few hundred trials can train
        self.body = nn.Sequential(
            nn.Conv2d(maps, maps, 3, padding=1, bias=False),
            nn.BatchNorm2d(maps),
            nn.ReLU(),
            nn.Conv2d(maps, maps, 3, padding=1, bias=False),
            last,
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(maps + self.body(maps))


def _unit(inputs: int, outputs: int, kernel: Pair, stride: Pair, padding: Pair, dilation: Pair = (1, 1)) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.Dropout(0.2))


def _shrinking(inputs: int, outputs: int, size: Pair, stride: int) -> tuple[nn.Module, Pair]:
    """An unpadded 3 × 3 convolution, narrowed along an axis that is too short for it, and the size that it leaves."""
    kernel = (min(3, size[0]), min(3, size[1]))
    left = ((size[0] - kernel[0]) // stride + 1, (size[1] - kernel[1]) // stride + 1)
    return _unit(inputs, outputs, kernel, (stride, stride), (0, 0)), left
