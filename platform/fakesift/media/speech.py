"""Finding the speech in a stream of sound, and cutting it into windows."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_opening

from fakesift.domain.limits import MIN_SPEECH_S
from fakesift.media.onnx import onnx_session
from fakesift.media.parts import SAMPLE_RATE, Place, Samples, Speech

WINDOW_S = 3.0  # Any ten seconds hold two whole windows.
_CHUNK, _CONTEXT = 512, 64  # In samples, as Silero's model takes them
_CHUNK_S = _CHUNK / SAMPLE_RATE
_BLOCK = 320 * _CHUNK
_WINDOW_CHUNKS, _LEAST_CHUNKS = round(WINDOW_S / _CHUNK_S), round(MIN_SPEECH_S / _CHUNK_S)
_LEAST_RUN_CHUNKS, _MARGIN_CHUNKS = 4, 4
_LONG_PAUSE_S = 2.0
_CLOCK_SLACK_S = 0.25
_SILENCE = 1e-3  # -60 dB
_MOST_GAIN = 30


class SpeechCutter:
    """Takes one stream's sound in order, and holds only seconds of it."""

    def __init__(self, track: int) -> None:
        self._track = track
        self._unheard: list[Samples] = []
        self._unheard_length = 0
        self._unheard_from_s = 0.0
        self._spoken: list[tuple[float, Samples]] = []
        self._loudest = 0.0

    @property
    def why_no_speech(self) -> str:
        if self._loudest < _SILENCE:
            return "the sound is silent"
        return f"too short: under {MIN_SPEECH_S} s of speech" if self._spoken else "no speech was found in the sound"

    def add(self, start_s: float, samples: Samples) -> Iterator[Speech]:
        if abs(start_s - self._unheard_from_s - self._unheard_length / SAMPLE_RATE) > _CLOCK_SLACK_S:
            yield from self._listen(self._unheard_length)
        if not self._unheard_length:
            self._unheard_from_s = start_s
        self._unheard.append(samples)
        self._unheard_length += len(samples)
        while self._unheard_length >= _BLOCK:
            yield from self._listen(_BLOCK)

    def finish(self) -> Iterator[Speech]:
        yield from self._listen(self._unheard_length)
        if len(self._spoken) >= _LEAST_CHUNKS:
            yield self._window(len(self._spoken))

    def _listen(self, length: int) -> Iterator[Speech]:
        if not length:
            return
        block, rest = np.split(np.concatenate(self._unheard), [length])
        start_s = self._unheard_from_s
        self._unheard, self._unheard_length, self._unheard_from_s = [rest], len(rest), start_s + length / SAMPLE_RATE
        self._loudest = max(self._loudest, peak := float(np.abs(block).max()))
        if peak < _SILENCE or length < _CHUNK:
            return
        chunks = block[: length // _CHUNK * _CHUNK].reshape(-1, _CHUNK)
        for number in np.flatnonzero(_is_speech(chunks * min(_MOST_GAIN, 0.9 / peak))).tolist():
            time_s = start_s + number * _CHUNK_S
            if len(self._spoken) >= _LEAST_CHUNKS and time_s - self._spoken[-1][0] > _LONG_PAUSE_S:
                yield self._window(len(self._spoken))
            self._spoken.append((time_s, chunks[number]))
            if len(self._spoken) == _WINDOW_CHUNKS + _LEAST_CHUNKS:  # What is left is always enough to judge.
                yield self._window(_WINDOW_CHUNKS)

    def _window(self, count: int) -> Speech:
        times_s, chunks = zip(*self._spoken[:count], strict=True)
        del self._spoken[:count]
        return Speech(np.concatenate(chunks), Place(self._track, max(0.0, min(times_s)), max(times_s) + _CHUNK_S))


def _is_speech(chunks: Samples) -> NDArray[np.bool_]:
    context = np.pad(chunks[:-1, -_CONTEXT:], ((1, 0), (0, 0)))
    state = np.zeros((1, 1, 128), np.float32)
    chances = _silero().run(["speech_probs"], {"input": np.hstack([context, chunks]), "h": state, "c": state})[0]
    voiced = binary_opening(chances > 0.5, np.ones(_LEAST_RUN_CHUNKS))
    return np.asarray(binary_dilation(voiced, iterations=_MARGIN_CHUNKS))


@cache
def _silero() -> Any:
    # Importing the package would set torch to one thread.
    model = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return onnx_session(Path(str(model)))
