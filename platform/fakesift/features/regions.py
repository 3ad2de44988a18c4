"""Copied, spliced and inpainted regions of a picture or a run of frames: how sure, and where."""

from collections.abc import Iterator
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from fakesift.domain.classes import Edit
from fakesift.features.copy_move.proposals import moved
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.hardware import processor_precision
from fakesift.features.localiser import by_block
from fakesift.features.region_networks import Look, RegionNetworks
from fakesift.features.sighting import COPY_MATCH, LOCALISER, LSTM, Mark, Sighting
from fakesift.media.parts import Box, Detail, Kind

_NO_TWINS = -6.0  # Log-odds. Below this, a match says no more than its absence.
_MOST_PATCHES = 4
_MATCHES_KEPT = 24


class Regions:
    """Its networks are trained by `fakesift train`, and come with the bundle."""

    current: ClassVar = ExtractorSpec("regions", 1)
    kind: ClassVar = Kind.DETAIL

    def __init__(self, spec: ExtractorSpec) -> None:
        self._networks = RegionNetworks.from_bytes(spec.trained)
        self.precision = str(processor_precision().products)

    @torch.inference_mode()
    def extract(self, part: Detail) -> Extraction:
        look = self._networks.look(part.frames)
        twins = self._networks.judge_twins(look)
        heat, inpainted = look.cells[:, -2:].mean(0).numpy()
        by_frame = []
        if (head := self._networks.frame_head) and len(part.frames) > 1:
            by_frame = head(self._networks.frame_inputs(look)[None])[0][0].tolist()
        numbers = {
            COPY_MATCH: float(twins.max(initial=_NO_TWINS)),
            LOCALISER: float(cv2.blur(heat, (2, 2)).max()),
            LSTM: float(np.mean(by_frame)) if by_frame else np.nan,
        }
        marks = (*_copies(look, twins, part.size), *_patches(heat, inpainted, part.size))
        return Extraction(numbers, sighting=Sighting(marks, by_block(heat).astype(float).round(2).tolist(), by_frame))


def _copies(look: Look, log_odds: NDArray[Any], size: tuple[int, int]) -> Iterator[Mark]:
    for twins, seams, sureness in zip(look.twins, look.seams, log_odds.tolist(), strict=True):
        if sureness > _NO_TWINS:
            copy = int(seams.argmax())  # Pasting leaves a seam, and the source has none.
            points = twins.points[:: -(-len(twins.points) // _MATCHES_KEPT) or 1]
            ends = np.rint(np.array([points, moved(points, twins.transform)]) * size / twins.regions[0].shape[::-1])
            lines = np.hstack([ends[1 - copy], ends[copy]]).astype(int).tolist()
            yield Mark(
                Edit.COPY_MOVE, sureness, _box(twins.regions[copy], size), _box(twins.regions[1 - copy], size), lines
            )


def _patches(heat: NDArray[Any], inpainted: NDArray[Any], size: tuple[int, int]) -> Iterator[Mark]:
    smooth = cv2.GaussianBlur(heat, (3, 3), 0.7)
    count, patches = cv2.connectedComponents((smooth > min(0, smooth.max() - 1)).astype(np.uint8))
    found = sorted((patches == number for number in range(1, count)), key=lambda one: -smooth[one].max())
    for patch in found[:_MOST_PATCHES]:
        edit = Edit.INPAINTING if inpainted[patch].mean() > 0 else Edit.SPLICE
        yield Mark(edit, float(smooth[patch].max()), _box(patch, size))


def _box(mask: NDArray[Any], size: tuple[int, int]) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    left, top, right, bottom = np.rint(np.multiply([x, y, x + width, y + height], size * 2) / (mask.shape[::-1] * 2))
    return int(left), int(top), int(right), int(bottom)
