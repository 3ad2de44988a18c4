"""Teaching the judge of matching regions, on made and labelled copies against every kind of real repetition."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from random import Random

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from fakesift.domain.classes import Edit
from fakesift.features.copy_move.judge import TwinJudge
from fakesift.features.region_networks import RegionNetworks
from fakesift.learning.augment_picture import recompress, repost_picture
from fakesift.learning.encode import decoded, encoded
from fakesift.learning.forgery import forge_shot
from fakesift.learning.graphics import add_caption, add_repeated_text, add_stickers, draw_graphic
from fakesift.learning.stock import Shot
from fakesift.media.pictures import decode_picture

# The measures of each pair of regions in one picture, and whether one of those pairs is a copy
Bag = tuple[NDArray[np.float32], bool]
_SHOTS_A_GRAPHIC = 16
_STEPS = 300
_NOISE = 0.3  # Deviations, added to every measure so that none is trusted alone


def bag_makers(networks: RegionNetworks, reals: Sequence[Shot], copies: Sequence[Shot]) -> list[Callable[[], Bag]]:
    """`copies` are pictures with a copy somewhere in them."""
    pictures = [shot for shot in reals if not shot.is_video]
    return [
        *(partial(_bag, networks, shot, seed) for seed, shot in enumerate(reals)),
        *(partial(_bag, networks, shot, seed, is_copy=True) for seed, shot in enumerate(copies)),
        *(partial(_made_bag, networks, shot, seed) for seed, shot in enumerate(reals) if seed % 2),
        *(partial(_drawn_bag, networks, seed) for seed in range(len(reals) // _SHOTS_A_GRAPHIC)),
        *(partial(_decorated_bag, networks, shot, seed) for seed, shot in enumerate(pictures)),
    ]


def fit_judge(bags: Sequence[Bag]) -> TwinJudge:
    """A picture is as suspect as its most suspect pair. With no copy or no likeness to go by, it accuses none."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        judge = TwinJudge()
    bags = [(measures, is_copy) for measures, is_copy in bags if len(measures)]
    if len({is_copy for _, is_copy in bags}) < 2:
        judge.line.bias.data.fill_(-100)
        return judge
    pairs = torch.from_numpy(np.concatenate([measures for measures, _ in bags]))
    judge.mean, judge.deviation = pairs.mean(0), pairs.std(0) + 0.01
    rows = pad_sequence(torch.arange(len(pairs)).split([len(one) for one, _ in bags]), True, -1)
    truth = torch.tensor([[float(is_copy)] for _, is_copy in bags])
    chance = torch.Generator().manual_seed(0)
    optimiser = torch.optim.Adam(judge.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    for _ in range(_STEPS):
        shaken = pairs + _NOISE * judge.deviation * torch.randn(pairs.shape, generator=chance)
        log_odds = judge.by_member(shaken)[rows].masked_fill(rows[..., None] < 0, -torch.inf).amax(1)
        penalty = sum(one.square().sum() for one in judge.parameters() if one.ndim == 2)
        optimiser.zero_grad()
        loss = binary_cross_entropy_with_logits(log_odds, truth.expand_as(log_odds), reduction="sum")
        ((loss + penalty) / len(bags)).backward()
        optimiser.step()
        schedule.step()
    return judge.eval()


def _bag(networks: RegionNetworks, shot: Shot, seed: int, is_copy: bool = False) -> Bag:
    return networks.look(_reposted(shot, Random(seed))[None]).measures, is_copy


def _decorated_bag(networks: RegionNetworks, shot: Shot, seed: int) -> Bag:
    decorate = (add_stickers, add_repeated_text, add_stickers, add_repeated_text, add_caption)[seed % 5]
    return _bag(networks, Shot([np.asarray(decorate(Image.fromarray(shot.frames[0]), Random(seed)))]), seed)


def _made_bag(networks: RegionNetworks, shot: Shot, seed: int) -> Bag:
    frames, mask = forge_shot(shot, shot, Edit.COPY_MOVE, np.random.default_rng(seed))
    look = networks.look(_reposted(Shot(frames, shot.is_video), Random(seed))[None])
    hits = [
        any(cv2.resize(mask.view(np.uint8), region.shape[::-1])[region > 0].mean() > 0.5 for region in twins.regions)
        for twins in look.twins
    ]
    return look.measures[np.array(hits, bool)], True


def _drawn_bag(networks: RegionNetworks, seed: int) -> Bag:
    graphic = repost_picture(_opened(draw_graphic(seed)), Random(seed), edited=False)
    return networks.look(np.asarray(_opened(graphic))[None]).measures, False


def _reposted(shot: Shot, chance: Random) -> NDArray[np.uint8]:
    """Compressed but not moved, so that a mask still fits."""
    if shot.is_video:
        return decoded(encoded(shot.frames[:3], chance.randint(18, 28)))[-1]
    return np.asarray(_opened(recompress(Image.fromarray(shot.frames[0]), chance)))


def _opened(content: bytes) -> Image.Image:
    return decode_picture(io.BytesIO(content)).pixels
