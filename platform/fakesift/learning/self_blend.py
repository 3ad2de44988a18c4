"""Self-blended faces, after Shiohara and Yamasaki (2022).

A face is pasted over itself, slightly recoloured, resampled and warped. The result differs from a real picture only
by the seams and mismatches that face swaps leave, so neither person nor camera can be learned from it.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from fakesift.media.faces import Face

Levels = NDArray[np.float32]
# Outlines of the right half of a face. x runs from between the eyes, where the right eye is at 1; y runs from the
# eyes at 0 to the mouth at 1.
_OUTLINES = (
    ((0, -0.45), (1.7, -0.4), (2.05, 0.1), (1.85, 0.9), (1.2, 1.45), (0, 1.7)),  # Brows to chin
    ((0, -0.8), (1.5, -0.7), (2.05, 0.0), (1.85, 0.9), (1.2, 1.45), (0, 1.7)),  # With the forehead
    ((0, -0.35), (1.65, -0.35), (1.7, 0.1), (1.25, 1.0), (0.7, 1.35), (0, 1.4)),  # Eyes, nose and mouth
    ((0, -0.3), (1.6, -0.3), (1.6, 0.5), (1.5, 1.35), (0, 1.4)),  # A box, as the early swappers pasted
    ((0, 0.45), (1.7, 0.45), (1.7, 0.95), (1.15, 1.45), (0, 1.7)),  # The lower face, as lip-sync repaints it
)


def self_blend(pixels: Image.Image, face: Face, chance: Generator) -> Image.Image:
    side = float((face.box[2:] - face.box[:2]).max())
    left, top = np.maximum(face.box[:2] - side / 2, 0).astype(int).tolist()
    right, bottom = np.minimum(face.box[2:] + side / 2, pixels.size).astype(int).tolist()
    region = np.asarray(pixels.crop((left, top, right, bottom)), np.float32)

    source = _warped(_resampled(_recoloured(region, chance), side, chance), side, chance)
    mask = _mask(face.landmarks - np.array([left, top], np.float32), region.shape[:2], side, chance)[..., None]
    blended = pixels.copy()
    levels = np.rint(region + mask * (source - region)).clip(0, 255).astype(np.uint8)
    blended.paste(Image.fromarray(levels), (left, top))
    return blended


def _recoloured(levels: Levels, chance: Generator) -> Levels:
    mean, grey = levels.mean(), levels.mean(axis=2, keepdims=True)
    levels = grey + (levels - grey) * chance.uniform(0.8, 1.15)
    levels = mean + (levels - mean) * chance.uniform(0.85, 1.1)
    return np.asarray(levels * chance.uniform(0.92, 1.08) + chance.normal(0, 0.025 * mean, 3), np.float32)


def _resampled(levels: Levels, side: float, chance: Generator) -> Levels:
    """Generators work at a size of their own, and are softer or crisper than the footage."""
    if chance.random() < 0.25:
        blurred = cv2.GaussianBlur(levels, (0, 0), max(0.6, side / 150))
        return np.asarray(levels + chance.uniform(0.5, 1.5) * (levels - blurred), np.float32)
    scale = min(0.75, chance.uniform(36, 110) / side)
    small = cv2.resize(levels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if chance.random() < 0.5:
        small = cv2.bilateralFilter(small, 5, chance.uniform(15, 50), 3)
    method = cv2.INTER_LINEAR if chance.random() < 0.5 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(small, levels.shape[1::-1], interpolation=method), np.float32)


def _warped(levels: Levels, side: float, chance: Generator) -> Levels:
    height, width = levels.shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height)))
    moved = grid + (grid - [width / 2, height / 2]) * chance.uniform(-0.05, 0.05) + chance.normal(0, 0.012 * side, 2)
    moved += cv2.resize(chance.normal(0, 0.008 * side, (7, 7, 2)), (width, height), interpolation=cv2.INTER_CUBIC)
    x, y = moved.astype(np.float32).transpose(2, 0, 1).copy()
    return np.asarray(cv2.remap(levels, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), np.float32)


def _mask(landmarks: Levels, shape: tuple[int, ...], side: float, chance: Generator) -> Levels:
    eyes, mouth = landmarks[:2].mean(axis=0), landmarks[3:].mean(axis=0)
    half = np.array(_OUTLINES[chance.integers(len(_OUTLINES))])
    outline = np.vstack([half, half[::-1] * [-1, 1]]) @ np.array([landmarks[1] - eyes, mouth - eyes]) + eyes
    outline += chance.normal(0, 0.015 * side, outline.shape)
    mask = np.zeros(shape, np.float32)
    cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(outline).astype(np.int32)), (1.0,))
    softened = cv2.GaussianBlur(mask, (0, 0), side * chance.uniform(0.008, 0.05))
    return np.asarray(softened * chance.choice([0.6, 0.8, 1, 1, 1]), np.float32)
