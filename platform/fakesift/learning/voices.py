"""Synthetic speech from the hub's Piper voices, which joins the stock voices in training."""

import json
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from fakesift.domain.files import replacing
from fakesift.domain.home import state_folder
from fakesift.features.weights import HubFile, locate
from fakesift.learning.augment_sound import encode_sound
from fakesift.media.onnx import onnx_session
from fakesift.media.parts import SAMPLE_RATE, Samples

VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "en/en_US/john/medium/en_US-john-medium",
    "en/en_GB/cori/high/en_GB-cori-high",
)
# As phonemes from eSpeak NG, which is what the voices take.
SENTENCES = files("fakesift.learning").joinpath("sentences.txt").read_text("utf-8").splitlines()
MOST_UTTERANCES = len(VOICES) * len(SENTENCES)
_REPOSITORY, _REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"


def utterances(count: int) -> Iterator[Path]:
    """They are kept, because a voice never says a thing the same way twice, and a stopped run must resume."""
    folder = state_folder("cache") / "voices"
    folder.mkdir(exist_ok=True)
    for number in sorted(range(count), key=lambda number: number % len(VOICES)):
        if not (path := folder / f"{number}.wav").exists():
            sentence, voice = divmod(number, len(VOICES))
            with replacing(path) as partial:
                partial.write_bytes(encode_sound(speak(VOICES[voice], SENTENCES[sentence], Random(number))))
        yield path


def speak(voice: str, phonemes: str, chance: Random) -> Samples:
    """Pace and pitch vary, so that three voices stand for more."""
    session, settings = _load(voice)
    numbers = settings["phoneme_id_map"]
    ids = [number for symbol in f"^{phonemes}" for number in (*numbers[symbol], *numbers["_"])] + numbers["$"]
    pitch = chance.uniform(0.85, 1.15)
    scales = np.array([chance.uniform(0.4, 0.8), pitch * chance.uniform(0.85, 1.15), 0.8], np.float32)
    sound = session.run(None, {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": scales})[0]
    shifted = resample_poly(sound.ravel(), SAMPLE_RATE // 100, round(settings["audio"]["sample_rate"] * pitch / 100))
    return np.asarray(0.9 * shifted / np.abs(shifted).max(), np.float32)


@lru_cache(maxsize=1)
def _load(voice: str) -> tuple[Any, dict[str, Any]]:
    model, settings = (locate(HubFile(_REPOSITORY, _REVISION, voice + suffix)) for suffix in (".onnx", ".onnx.json"))
    return onnx_session(model, threads=0), json.loads(settings.read_text("utf-8"))
