"""Fine-tuning the localiser on crops of forgeries that are made as they are needed."""

from collections.abc import Iterable, Sequence
from random import Random

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load_file
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, max_pool2d, softplus

from fakesift.domain.classes import Edit
from fakesift.features.hardware import processor_precision
from fakesift.features.localiser import CELL_PX, SHA256, WEIGHTS, Localiser
from fakesift.features.mobilenet import MobileNet
from fakesift.features.weights import verified_weights
from fakesift.learning.encode import decoded, encoded
from fakesift.learning.forgery import forge_shot
from fakesift.learning.graphics import add_caption, add_stickers, frame_as_screenshot
from fakesift.learning.stock import Shot
from fakesift.media.frames import Pixels

CROPS_A_STEP = 8
_EDITS = {Edit.COPY_MOVE: 0.3, Edit.SPLICE: 0.5, Edit.INPAINTING: 0.2}
_MOST_FRAMES = 3
_UNTOUCHED_SHARE = 0.2
_VIDEO_SHARE = 0.3
# Small crops are quick, but are mostly border. The last steps show what a whole frame is like.
_CROP_PX, _LATE_CROP_PX, _LATE_FROM = 160, 288, 0.85
_LEARNING_RATE = 2e-3


def fit_localiser(stock: Sequence[Shot], steps: Iterable[int], total: int) -> Localiser:
    """`steps` counts up to `total`."""
    chance = np.random.default_rng(0)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        backbone, pretrained = MobileNet(), load_file(verified_weights(WEIGHTS, SHA256))
        backbone.load_state_dict({name: pretrained[name] for name in backbone.state_dict()})
        network = Localiser(backbone).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, total, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    pictures, videos = ([shot for shot in stock if shot.is_video is kind] for kind in (False, True))
    for step in steps:
        side = _LATE_CROP_PX if step >= _LATE_FROM * total else _CROP_PX
        shelves = (videos if chance.random() < _VIDEO_SHARE else pictures for _ in range(CROPS_A_STEP))
        examples = [_example(shelf or stock, side, chance) for shelf in shelves]
        crops, masks, inpainted = (torch.from_numpy(np.array(column)) for column in zip(*examples, strict=True))
        with torch.autocast("cpu", enabled=processor_precision().products is torch.bfloat16):
            forged, how = network(crops)[1].unbind(1)
        covered = avg_pool2d(masks.float(), CELL_PX)
        loss = binary_cross_entropy_with_logits(forged, (2 * covered).clamp(max=1))
        # A frame is as suspect as its worst place, so the worst untouched place in each crop counts again.
        worst = avg_pool2d(forged - 100 * (max_pool2d(covered, 3, 1, 1) > 0), 2, 1).amax((1, 2))
        loss += 0.1 * softplus(worst).mean()
        loss += 0.2 * binary_cross_entropy_with_logits(how, inpainted[:, None, None].float().expand_as(how), covered)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    return network.eval()


def _example(shelf: Sequence[Shot], side: int, chance: Generator) -> tuple[Pixels, NDArray[np.bool_], bool]:
    """A reposted crop, its mask, and whether that was inpainted."""
    shot, donor = (shelf[number] for number in chance.integers(len(shelf), size=2))
    edit = list(_EDITS)[chance.choice(len(_EDITS), p=list(_EDITS.values()))]
    if shot.mask is not None:
        frames, mask, edit = shot.frames, shot.mask, Edit.SPLICE
    else:
        frames = shot.frames[: chance.integers(_MOST_FRAMES) + 1]
        if not shot.is_video and chance.random() < 0.08:
            frames = [_laid_out(frames[0], donor.frames[0], chance)]
        mask = np.zeros(frames[0].shape[:2], bool)
        if chance.random() > _UNTOUCHED_SHARE:
            frames, mask = forge_shot(Shot(frames, shot.is_video), donor, edit, chance)

    # A scan shrinks large pictures and leaves small ones alone.
    taken = 2 * round(side / 2 * (1 if chance.random() < 0.35 else chance.uniform(1, max(1, (mask.size / 1e5) ** 0.5))))
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8)) if mask.any() else (0, 0, *mask.shape[::-1])
    middle = [top, left] + chance.uniform(0, 1, 2) * [height, width] + chance.uniform(-0.3, 0.3, 2) * taken
    top, left = (middle - taken / 2).clip(0, np.maximum(0, np.subtract(mask.shape, taken))).astype(int)

    def crop(whole: NDArray[np.uint8]) -> Pixels:
        part = whole[top : top + taken, left : left + taken]
        padded = cv2.copyMakeBorder(part, 0, taken - len(part), 0, taken - part.shape[1], cv2.BORDER_REFLECT)
        return np.asarray(padded, np.uint8)

    if shot.is_video or chance.random() < 0.15:
        # A frame that is predicted from others is coded more coarsely than a first one.
        pixels = decoded(encoded(map(crop, frames), int(chance.integers(18, 29))))[-1]
    else:
        pixels = crop(frames[0])
        if chance.random() < 0.08:
            decorate = (add_caption, add_stickers)[chance.integers(2)]
            pixels = np.asarray(decorate(Image.fromarray(pixels), Random(int(chance.integers(2**32)))))
        saved = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(chance.integers(65, 98))])[1]
        pixels = np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB), np.uint8)
    both = cv2.resize(np.dstack([pixels, crop(255 * mask.view(np.uint8))]), (side, side), None, 0, 0, cv2.INTER_AREA)
    both = both[:, :: chance.choice([-1, 1])]
    return np.asarray(both[..., :3], np.uint8), both[..., 3] > 127, edit is Edit.INPAINTING


def _laid_out(pixels: Pixels, other: Pixels, chance: Generator) -> Pixels:
    """In a collage or a screenshot, whose straight joins are no forgery."""
    if chance.random() < 0.5:
        return np.asarray(frame_as_screenshot(Image.fromarray(pixels), Random(int(chance.integers(2**32)))))
    collage, turned = pixels.copy(), chance.random() < 0.5
    panel = collage[: round(len(pixels) * chance.uniform(0.3, 0.7))] if turned else collage[:, : pixels.shape[1] // 2]
    panel[:] = cv2.resize(other, panel.shape[1::-1], interpolation=cv2.INTER_AREA)
    return collage
