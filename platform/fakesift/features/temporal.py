"""Cepstra of how a face changes from frame to frame: blinks, mouth against sound, colour and texture."""

from typing import ClassVar

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import dct

from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.media.motion import PATCH_PX
from fakesift.media.parts import Kind, Motion

RATE_HZ = 25
_WINDOW, _HOP = 16, 3  # In steps
_BAND_STARTS = (1, 2, 3, 5)  # Of the window's spectrum. As on the mel scale, higher bands are wider.
_COEFFICIENTS = 3
_LEVEL_IS_A_TRAIT = ("blink", "mouth_against_sound", "texture_against_surroundings")  # Of the person, so it is dropped
_INNER, _UPPER, _EYES, _MOUTH, _AROUND = range(5)
Floats = NDArray[np.float32]


class TemporalCepstra:
    """In a fake, the parts of a face move too little or too evenly against each other and their surroundings."""

    current: ClassVar = ExtractorSpec("temporal", 1)
    kind: ClassVar = Kind.MOTION
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        pass

    def extract(self, part: Motion) -> Extraction:
        named = signals(part)
        steps_s = np.arange(part.times_s[0], part.times_s[-1], 1 / RATE_HZ)
        even = np.array([np.interp(steps_s, part.times_s, signal) for signal in named.values()])
        windows = sliding_window_view(even, _WINDOW, axis=1)[:, ::_HOP]
        levels = windows.mean(axis=2, keepdims=True)
        spectra = np.abs(np.fft.rfft((windows - levels) * np.hamming(_WINDOW))) ** 2
        cepstra = dct(np.log(np.add.reduceat(spectra, _BAND_STARTS, axis=2) + 1e-7), norm="ortho")[..., :_COEFFICIENTS]
        kept = [name not in _LEVEL_IS_A_TRAIT for name in named]
        return Extraction(sequence=np.hstack([*cepstra, *levels[kept]]).astype(np.float16))


def signals(motion: Motion) -> dict[str, Floats]:
    """One value a frame for each. Most set one region against another, which cancels light and camera."""
    regions = _regions(motion.landmarks)
    planes = np.moveaxis(motion.patches, 3, 0).astype(np.float32, order="C")
    luma, colours = planes[0], planes[1:]
    smooth, smoother = (np.array([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in luma]) for sigma in (1, 2.5))

    brightness = _means(luma, regions) / (luma[0].std() + 4)
    fine, coarse = (np.log(_means(np.abs(one), regions) + 0.1) for one in (luma - smooth, smooth - smoother))
    colour_detail = np.log(_means(np.abs(np.gradient(colours, axis=(2, 3))).sum(axis=(0, 1)), regions) + 0.1)
    colour_change = _from_second_frame(np.log(_means(np.abs(np.diff(colours, axis=1)).sum(axis=0), regions) + 0.05))
    deformation = _from_second_frame(_deformation(smooth, regions))
    return {
        "blink": brightness[_EYES] - brightness[_UPPER],
        "eye_movement": deformation[_EYES] - deformation[_UPPER],
        "mouth_against_sound": _unexplained(brightness[_UPPER] - brightness[_MOUTH], motion.loudness),
        "mouth_movement": deformation[_MOUTH] - deformation[_UPPER],
        "eye_colour": colour_detail[_EYES] - colour_detail[_UPPER],
        "colour_change": colour_change[_INNER],
        "colour_detail": colour_detail[_INNER],
        "crispness": fine[_INNER] - coarse[_INNER],
        "flicker_against_surroundings": deformation[_UPPER] - deformation[_AROUND],
        "texture_against_surroundings": fine[_UPPER] - fine[_AROUND],
    }


def _regions(landmarks: Floats) -> Floats:
    """(regions, pixels) of weights that add up to 1."""
    left_eye, right_eye, nose, *mouth_corners = landmarks
    weights = np.array(
        [
            _oval(nose, 17, 21),
            _oval((left_eye + right_eye + nose) / 3, 17, 10),
            _oval(left_eye, 7, 4) + _oval(right_eye, 7, 4),
            _oval(np.mean(mouth_corners, axis=0) + np.array([0, 2]), 10, 7),
            1 - _oval(nose, 26, 32),
        ]
    ).reshape(5, -1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _oval(centre: Floats, half_width: float, half_height: float) -> Floats:
    """Soft, so that a shift of one pixel changes little."""
    rows, columns = np.ogrid[:PATCH_PX, :PATCH_PX]
    x, y = np.clip(centre, 0, PATCH_PX - 1)
    squared_distances = ((columns - x) / half_width) ** 2 + ((rows - y) / half_height) ** 2
    return np.asarray(np.exp(-np.square(squared_distances).clip(max=30)), np.float32)


def _means(frames: Floats, regions: Floats) -> Floats:
    """(regions, frames). NumPy's product would wake BLAS's threads on cores that are busy."""
    return (torch.from_numpy(regions) @ torch.from_numpy(frames).flatten(1).T).numpy()


def _deformation(frames: Floats, regions: Floats) -> Floats:
    """The change from each frame to the next that no shift of the region explains, by Lucas and Kanade's method."""
    down, across = np.gradient((frames[1:] + frames[:-1]) / 2, axis=(1, 2))
    change = np.diff(frames, axis=0)
    pairs = ((across, across), (across, down), (down, down), (across, change), (down, change), (change, change))
    xx, xy, yy, xt, yt, tt = (_means(first * second, regions) for first, second in pairs)
    xx, yy = xx + 0.01, yy + 0.01
    explained = (yy * xt**2 - 2 * xy * xt * yt + xx * yt**2) / (xx * yy - xy**2)
    return np.asarray(np.log(np.maximum(tt - explained, 0) / (xx + yy) + 1e-3))


def _from_second_frame(changes: Floats) -> Floats:
    return np.pad(changes, ((0, 0), (1, 0)), "edge")


def _unexplained(opening: Floats, loudness: Floats) -> Floats:
    """What is left of the mouth's movement once the sound has explained what it can. Silence explains nothing."""
    level = np.sqrt(loudness) - np.sqrt(loudness).mean()
    return np.asarray(opening - level * max(0, level @ opening) / (level @ level + 1e-6), np.float32)
