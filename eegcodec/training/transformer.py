"""A causal transformer whose first token is a given vector."""

import torch
from torch import nn

_HEADS = 4


class PrefixTransformer(nn.Module):
    def __init__(self, prefix_size: int, vocabulary: int, length: int, width: int, depth: int) -> None:
        """`length` is the most tokens that may follow the prefix."""
        super().__init__()
        self.width = width
        self.prefix, self.tokens = nn.Linear(prefix_size, width), nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(torch.randn(length + 1, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(width, _HEADS, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(depth)
        )
        self.scores = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))
        self.mask = nn.Buffer(torch.full((length + 1, length + 1), -1e9).triu(1))

    def forward(self, prefix: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """Texts × tokens × width. `scores` turns each position's vector into scores for the token after it."""
        length = tokens.shape[1] + 1
        hidden = torch.cat([self.prefix(prefix)[:, None], self.tokens(tokens)], dim=1) + self.positions[:length]
        for block in self.blocks:
            hidden = block(hidden, self.mask[:length, :length])
        return hidden[:, 1:]
