"""Cepstral and spectral measures of speech, and measures of the pulses that drive it."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse import csr_array

from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.mels import mel_filters
from fakesift.media.parts import SAMPLE_RATE, Kind, Speech

Floats = NDArray[np.float32]
_WINDOW, _HOP, _FFT = 512, 160, 1024
_MELS, _CEPSTRA = 64, 24
_ENVELOPE_CEPSTRA = 24
_PITCH_LAGS = slice(40, 267)  # 400 Hz down to 60
_BANDS = ((4, 64), (64, 128), (128, 192), (192, 256), (256, 384), (384, 480), (4, 256), (128, 480))  # Bins of 15.6 Hz
_OCTAVES = (12, 25, 51, 102, 204, 409)  # The bins of 200 Hz to 6,400
_QUIET_SHARE, _CONTRAST_SHARE = 0.45, 0.02
_RANGE_DB = 80


class Acoustics:
    """Vocal folds close sharply and in step across all bands. Vocoders match the spectrum and smear those pulses."""

    current: ClassVar = ExtractorSpec("acoustics", 1)
    kind: ClassVar = Kind.SPEECH
    precision = "float32"

    def __init__(self, spec: ExtractorSpec) -> None:
        pass

    def extract(self, part: Speech) -> Extraction:
        samples = part.samples / max(float(part.samples.std()), 1e-6)
        spectra = fft.rfft(sliding_window_view(samples, _WINDOW)[::_HOP] * _hann(_WINDOW), _FFT)
        power = np.square(spectra.real) + np.square(spectra.imag) + np.float32(1e-6)
        with np.errstate(all="ignore"):  # Digital silence has no shape, and its measures count as zero.
            measures = np.concatenate([_cepstral(power), _spectral(power), _excitation(spectra, power)])
        return Extraction(vector=np.nan_to_num(measures).clip(-1e4, 1e4).astype(np.float16))


def _cepstral(power: Floats) -> Floats:
    mels_db = 10 * np.log10(_mel_filters() @ power.T)
    cepstra = fft.dct(mels_db.clip(mels_db.max() - _RANGE_DB), axis=0, norm="ortho")[:_CEPSTRA]
    changes = (np.log(np.diff(cepstra, order).std(axis=1) + 1e-3) for order in (1, 2))
    return np.concatenate([cepstra.mean(axis=1), cepstra.std(axis=1), *changes])


def _spectral(power: Floats) -> Floats:
    magnitudes = np.sqrt(power := power[::3])
    centroid_hz = (magnitudes * fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)).sum(axis=1) / magnitudes.sum(axis=1)
    log_flatness = np.log(power).mean(axis=1) - np.log(power.mean(axis=1))
    contrasts_db = map(_contrast_db, np.split(magnitudes, _OCTAVES, axis=1))
    measures = np.array([np.log(centroid_hz + 1), log_flatness, *contrasts_db])
    return np.concatenate([measures.mean(axis=1), measures.std(axis=1)])


def _contrast_db(band: Floats) -> Floats:
    """Between the strongest and the weakest bins of each frame."""
    ranked, few = np.sort(band), max(1, round(_CONTRAST_SHARE * band.shape[1]))
    contrast: Floats = 10 * np.log10(ranked[:, -few:].mean(axis=1) / ranked[:, :few].mean(axis=1))
    return contrast


def _excitation(spectra: NDArray[np.complex64], power: Floats) -> Floats:
    """Take the vocal tract out of each frame, and measure what is left in voiced, unvoiced and quiet frames."""
    log_power = np.log(power)
    cepstra = fft.irfft(log_power)
    lags = cepstra[:, _PITCH_LAGS].argmax(axis=1) + _PITCH_LAGS.start
    quiet, loud = np.split(power.sum(axis=1).argsort(), [int(_QUIET_SHARE * len(power))])
    unvoiced, voiced = np.array_split(loud[cepstra[loud, lags[loud]].argsort()], 2)

    folded = cepstra[:, :_ENVELOPE_CEPSTRA] * np.r_[0.5, np.ones(_ENVELOPE_CEPSTRA - 1)].astype(np.float32)
    tract = fft.rfft(folded, _FFT)  # The logarithm of a minimum-phase filter
    residual = spectra * np.exp(-tract.real) * (np.cos(tract.imag) - 1j * np.sin(tract.imag))
    fine = log_power - 2 * tract.real
    periodic = np.exp(fine) * _turns()[lags]

    measures = []
    for band in (slice(*edges) for edges in _BANDS):
        peakiness, flatness = _pulse_shape(residual[:, band])
        harmonicity = np.abs(periodic[:, band].sum(axis=1)) / np.exp(fine[:, band]).sum(axis=1)
        depth = fine[:, band].std(axis=1)
        continuity = np.einsum("nb,nb->n", fine[1:, band], fine[:-1, band]) / (band.stop - band.start)
        continuity = np.pad(continuity / (depth[1:] * depth[:-1]), (0, 1), "edge")
        roughness = np.pad(np.abs(np.diff(np.log(power[:, band].sum(axis=1)), 2)), 1)
        each = np.array([peakiness, flatness, harmonicity, depth, continuity, roughness])
        ranked = np.sort(each[:, voiced])[:, (np.array([0.1, 0.5, 0.9]) * len(voiced)).astype(int)]
        measures += [ranked.ravel(), each[:, unvoiced].mean(axis=1), each[:, quiet].mean(axis=1)]
        measures.append(
            [np.corrcoef(peakiness[loud], harmonicity[loud])[0, 1], np.corrcoef(peakiness[1:], peakiness[:-1])[0, 1]]
        )

    # Real pulses all point one way.
    pulses = fft.irfft(residual[voiced, :256], _FFT)[:, _WINDOW // 4 : -_FFT + 3 * _WINDOW // 4]
    skews = (pulses * np.square(pulses)).mean(axis=1) / np.square(pulses).mean(axis=1) ** 1.5
    measures.append([abs(skews.mean()), skews.std(), np.abs(skews).mean(), abs(np.sign(skews).mean())])
    return np.concatenate(measures, dtype=np.float32)


def _pulse_shape(band: NDArray[np.complex64]) -> tuple[Floats, Floats]:
    """The kurtosis and flatness of a band's envelope, over the middle half of each frame."""
    length = fft.next_fast_len(band.shape[1])
    middle = slice(length // 4, 3 * length // 4)
    analytic = fft.ifft(band, 2 * length)[:, middle]
    envelope = (np.square(analytic.real) + np.square(analytic.imag)) / np.square(_hann(length)[middle]) + 1e-12
    envelope /= envelope.mean(axis=1, keepdims=True)
    return np.log(np.square(envelope).mean(axis=1)), np.log(envelope).mean(axis=1)


@cache
def _hann(length: int) -> Floats:
    return np.hanning(length).astype(np.float32)


@cache
def _turns() -> NDArray[np.complex64]:
    """(lags, bins): the phase that a delay gives each frequency."""
    return np.exp(2j * np.pi * np.outer(np.arange(_PITCH_LAGS.stop), np.arange(_FFT // 2 + 1)) / _FFT).astype(
        np.complex64
    )


@cache
def _mel_filters() -> Any:
    # Sparse, since a dense product would wake BLAS's threads on cores that are busy.
    return csr_array(mel_filters(_MELS, _FFT))
