"""The first layers of Whisper's encoder, which still hear how speech sounds and not yet what it says."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import ClassVar

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import conv1d, gelu

from fakesift.features.batching import describer
from fakesift.features.extractor import Extraction, ExtractorSpec
from fakesift.features.hardware import Precision, fastest_precision
from fakesift.features.mels import mel_filters
from fakesift.features.transformer import Block, dense, norm, with_scaled_queries
from fakesift.features.weights import HubFile, verified_weights
from fakesift.media.parts import Kind, Samples, Speech

WEIGHTS = HubFile("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb", "model.safetensors")
DEPTH = 3
_PREFIX = "model.encoder."
_FFT, _HOP, _MELS = 400, 160, 80
_LEVEL = 0.05  # Every window is brought to this, so that loudness says nothing.


class WhisperLayers:
    """The mean activation of each hidden unit in the second and third layers: 2 x 2048 numbers.

    The encoder gets the window alone, not padded to the 30 s that it was trained on, which would cost ten times more.
    """

    current: ClassVar = ExtractorSpec("whisper", 1, "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b")
    kind: ClassVar = Kind.SPEECH

    def __init__(self, spec: ExtractorSpec) -> None:
        weights, precision = verified_weights(WEIGHTS, spec.weights_sha256), replace(fastest_precision(), int8=False)
        self._describe = describer(_Encoder(weights, precision), precision.device, one_shape=False)
        self.precision = str(precision)

    def extract(self, part: Speech) -> Extraction:
        return Extraction(vector=self._describe(_log_mels(part.samples).numpy()))


class _Encoder:
    def __init__(self, path: Path, precision: Precision) -> None:
        self._precision = precision
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(_PREFIX)]  # noqa: SIM118
            weights = {name.removeprefix(_PREFIX): file.get_tensor(name) for name in names}
        stem = (name for name in weights if not name.startswith("layer"))
        self._stem = {name: weights[name].to(precision.device, precision.products) for name in stem}
        self._blocks = [self._block(weights, f"layers.{number}") for number in range(DEPTH)]

    def __call__(self, mels: Tensor) -> Tensor:
        stem = self._stem
        frames = gelu(conv1d(mels.to(self._precision.products), stem["conv1.weight"], stem["conv1.bias"], padding=1))
        tokens = gelu(conv1d(frames, stem["conv2.weight"], stem["conv2.bias"], stride=2, padding=1)).mT
        tokens = tokens.float().contiguous() + stem["embed_positions.weight"][: tokens.shape[1]]
        means = []
        for block in self._blocks:
            tokens = block.attend(tokens)
            hidden = block.hidden(tokens)
            means.append(hidden.mean(1))
            if len(means) < DEPTH:
                tokens += block.narrow(hidden)
        return torch.cat(means[1:], 1)

    def _block(self, weights: dict[str, Tensor], layer: str) -> Block:
        def pair(name: str) -> tuple[Tensor, Tensor, Precision]:
            weight = weights[f"{layer}.{name}.weight"]
            bias = weights.get(f"{layer}.{name}.bias", torch.zeros(len(weight)))  # Keys have none.
            return weight, bias, self._precision

        matrices, biases, _ = zip(*(pair(f"self_attn.{letter}_proj") for letter in "qkv"), strict=True)
        weight, bias = (with_scaled_queries(torch.cat(parts)) for parts in (matrices, biases))
        return Block(
            attention_norm=norm(*pair("self_attn_layer_norm")),
            qkv=dense(weight, bias, self._precision),
            project=dense(*pair("self_attn.out_proj")),
            mlp_norm=norm(*pair("final_layer_norm")),
            widen=dense(*pair("fc1")),
            activate=gelu,
            narrow=dense(*pair("fc2")),
            products=self._precision.products,
        )


def _log_mels(samples: Samples) -> Tensor:
    levelled = torch.from_numpy(samples * (_LEVEL / max(float(samples.std()), 1e-6)))
    spectra = torch.stft(levelled, _FFT, _HOP, window=torch.hann_window(_FFT), return_complex=True)[:, :-1]
    mels = (_filters() @ (spectra.real.square() + spectra.imag.square())).clamp(min=1e-10).log10()
    return (mels.clamp(min=mels.max() - 8) + 4) / 4


@cache
def _filters() -> Tensor:
    return torch.from_numpy(mel_filters(_MELS, _FFT))
