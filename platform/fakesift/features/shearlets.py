"""Edges, ridges and blobs from complex shearlets, measured so that contrast does not count."""

from functools import cache
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft

from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.media.parts import Kind, Scene

Floats = NDArray[np.float32]
SIDE_PX = 256
_PEAKS = 0.28 / 2 ** np.arange(4)  # Of each scale, in cycles a pixel
_SHEARS = 4  # In each of the two cones
_MARGIN_PX = 16  # The transform wraps round.
_NOISE = 0.5  # In grey levels. What is fainter is no edge.
_QUANTILES = (0.1, 0.5, 0.9, 0.99)


class Shearlets:
    """How often brightness and colour form edges, ridges and blobs, and how their energy falls from scale to scale."""

    current: ClassVar = ExtractorSpec("shearlets", 1)
    kind: ClassVar = Kind.SCENE
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        pass

    def extract(self, part: Scene) -> Extraction:
        width, height = part.pixels.size
        side = min(width, height, max(SIDE_PX, min(width, height) * 0.75))
        box = ((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2)
        square = part.pixels.resize((SIDE_PX, SIDE_PX), Image.Resampling.BICUBIC, box=box)
        red, green, blue = np.asarray(square, np.float32).transpose(2, 0, 1)
        planes = (0.299 * red + 0.587 * green + 0.114 * blue, red - blue)
        return Extraction(vector=np.concatenate([_measures(transform(one)) for one in planes]).astype(np.float16))


def transform(plane: Floats) -> NDArray[np.complex64]:
    """(scales, directions, rows, columns). The real part answers to lines, and the imaginary part to steps."""
    inner = slice(_MARGIN_PX, -_MARGIN_PX, 2)
    return np.asarray(fft.ifft2(fft.fft2(plane) * _filters(), overwrite_x=True)[..., inner, inner])


def structures(responses: NDArray[np.complex64]) -> tuple[Floats, Floats, Floats]:
    """Maps of edges, ridges and blobs, from 0 to 1: how far all scales agree on odd or even symmetry at a place."""
    even, odd, scale = responses.real, responses.imag, np.abs(responses).max(axis=(0, 1)) + _NOISE
    edges, ridges = (
        (np.abs(one.mean(axis=0)) - np.abs(other).mean(axis=0)).max(axis=0) for one, other in ((odd, even), (even, odd))
    )
    lines = even.mean(axis=0)
    blobs = np.maximum(lines.min(axis=0), -lines.max(axis=0))  # A ridge in every direction at once
    return edges.clip(min=0) / scale, ridges.clip(min=0) / scale, blobs.clip(min=0) / scale


def _measures(responses: NDArray[np.complex64]) -> Floats:
    levels = np.abs(responses) + np.float32(_NOISE / 10)
    means = levels.mean(axis=(2, 3))
    energy = np.log(levels.mean(axis=1))
    in_step = (responses[1:] * responses[:-1].conj()).real / (levels[1:] * levels[:-1])
    maps = [
        *structures(responses),
        *structures(responses[:2]),
        *(energy - energy.mean()),
        *np.diff(energy, axis=0),
        *(np.log(levels.max(axis=1)) - energy),
        *in_step.mean(axis=1),
    ]
    ranked = np.sort(np.reshape(maps, (len(maps), -1)), axis=1)
    quantiles = ranked[:, (np.array(_QUANTILES) * ranked.shape[1]).astype(int)]
    peakiness = np.log(np.square(levels).mean(axis=(2, 3)) / np.square(means))
    measures = (quantiles, ranked.mean(axis=1), np.log(means / means.mean()), peakiness, in_step.mean(axis=(2, 3)))
    return np.concatenate([one.ravel() for one in measures])


@cache
def _filters() -> Floats:
    """Wedges of the spectrum that are sheared, not turned. Each lies on one side of it, so responses are complex."""
    rows, columns = np.meshgrid(*[fft.fftfreq(SIDE_PX)] * 2, indexing="ij")
    slopes = (2 * np.arange(_SHEARS) + 1) / _SHEARS - 1
    wedges = []
    for along, across in ((columns, rows), (rows, columns)):
        ahead = along.clip(min=1e-9)
        bands = np.exp(-np.square(np.log2(ahead / _PEAKS[:, None, None])) / 0.5)
        wedges += [2 * bands * np.exp(-np.square((across / ahead - slope) * _SHEARS / 2) / 0.7) for slope in slopes]
    return np.stack(wedges, axis=1).astype(np.float32)
