"""Fine-tuning the fusion networks, on pairs of a real picture and a forgery of it."""

import io
from collections.abc import Iterable, Sequence
from random import Random

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import nn
from torch.nn.functional import softplus

from fakesift.domain.classes import Edit
from fakesift.features.fusion import FusedNetworks, square_of
from fakesift.learning.augment_picture import recompress
from fakesift.learning.forgery import forge_shot
from fakesift.learning.stock import Shot
from fakesift.media.frames import Pixels

PAIRS_A_STEP = 8
_LEARNING_RATE, _READER_RATE = 3e-4, 3e-3
_EDITS = (Edit.SPLICE, Edit.SPLICE, Edit.COPY_MOVE, Edit.INPAINTING)


def fit_fusion(stock: Sequence[Shot], steps: Iterable[int], total: int) -> FusedNetworks:
    """`steps` counts up to `total`. Each network learns apart, through a linear reader that is then thrown away.

    No labelled forgery is shown, or the SVM that follows would seem better on held-out ones than it is.
    """
    chance, networks = np.random.default_rng(0), FusedNetworks.installed()
    readers = nn.ParameterList(torch.zeros(one.shape[1]) for one in networks(_pair(stock, chance)))
    groups = [{"params": networks.train().parameters()}, {"params": readers.parameters()}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [_LEARNING_RATE, _READER_RATE], total, pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    sides = torch.tensor([-1, 1]).repeat(PAIRS_A_STEP)
    for _ in steps:
        features = networks(np.concatenate([_pair(stock, chance) for _ in range(PAIRS_A_STEP)]))
        margins = torch.stack([one @ reader for one, reader in zip(features, readers, strict=True)])
        optimiser.zero_grad()
        softplus(-sides * (margins - margins.mean(1, True))).mean().backward()
        optimiser.step()
        schedule.step()
    return networks.eval()


def _pair(stock: Sequence[Shot], chance: Generator) -> Pixels:
    """Compressed alike, so that only the forgery parts them."""
    shot, donor = (stock[number] for number in chance.integers(len(stock), size=2))
    forged, _ = forge_shot(shot, donor, _EDITS[chance.integers(len(_EDITS))], chance)
    seed = int(chance.integers(2**32))
    saved = (recompress(Image.fromarray(frame), Random(seed)) for frame in (shot.frames[0], forged[0]))
    return np.stack([square_of(np.asarray(Image.open(io.BytesIO(one)))) for one in saved])
