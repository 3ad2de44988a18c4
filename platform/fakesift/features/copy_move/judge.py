"""Small networks that weigh the measures of two matching regions."""

import torch
from torch import Tensor, nn

MEASURES = 94  # As `Look.measures` lists them
_WIDTH = 32
_MEMBERS = 5  # Each learns alone, from another start, and their mean is steadier than any of them.


class TwinJudge(nn.Module):
    """(n, MEASURES) to the log-odds that one region is a copy of the other."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(MEASURES))
        self.register_buffer("deviation", torch.ones(MEASURES))
        self.line = nn.Linear(MEASURES, _MEMBERS)
        self.curves = nn.ModuleList(
            nn.Sequential(nn.Linear(MEASURES, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, 1)) for _ in range(_MEMBERS)
        )

    def forward(self, measures: Tensor) -> Tensor:
        return self.by_member(measures).mean(1)

    def by_member(self, measures: Tensor) -> Tensor:
        scaled = ((measures - self.mean) / self.deviation).clamp(-4, 4)
        log_odds: Tensor = self.line(scaled) + torch.cat([curve(scaled) for curve in self.curves], 1)
        return log_odds
