"""Ways to find synthetic speech, each with every training collection left out in turn.

It needs 'pip install librosa transformers', for Griffin-Lim and the codec.
"""

import io
from functools import cache
from random import Random

import librosa
import numpy as np
import timm
import torch
from scipy.signal import resample_poly
from torch.nn.functional import adaptive_avg_pool1d, conv1d, gelu

from fakesift.features import whisper
from fakesift.features.acoustics import Acoustics
from fakesift.features.hardware import Precision
from fakesift.features.weights import locate
from fakesift.learning.augment import Augmentation
from fakesift.learning.augment_sound import _excerpt, encode_sound
from fakesift.learning.fit_head import HeadSettings
from fakesift.media.parts import SAMPLE_RATE, Kind
from trials.bench import HEADER, Bench, copies, sampled

MOST_FILES = 100
HEAD = HeadSettings(192, 0.2)


def whisper_describer(change=lambda samples: samples):
    encoder = whisper._Encoder(locate(whisper.WEIGHTS), Precision())
    stem = encoder._stem

    def describe(part):
        mels = whisper._log_mels(change(part.samples))[None]
        frames = gelu(conv1d(mels, stem["conv1.weight"], stem["conv1.bias"], padding=1))
        tokens = gelu(conv1d(frames, stem["conv2.weight"], stem["conv2.bias"], stride=2, padding=1)).mT
        tokens, found = tokens.contiguous() + stem["embed_positions.weight"][: tokens.shape[1]], {}
        for number, block in enumerate(encoder._blocks, 1):
            hidden = block.hidden(tokens := block.attend(tokens))
            found |= {f"mean {number}": hidden[0].mean(0), f"spread {number}": (hidden[0].std(0) + 0.01).log()}
            tokens = tokens + block.narrow(hidden) if number < whisper.DEPTH else tokens
        return {name: one.numpy() for name, one in found.items()}

    return describe


def spectrogram_describer():
    """A picture network on spectrograms, pooled over time and in bands: one shows harmonics, the other pulses."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(1, 2)).eval()

    def describe(part):
        samples, found = torch.from_numpy(part.samples / max(part.samples.std(), 1e-6)), {}
        for name, length, hop in (("narrow", 512, 160), ("wide", 64, 24)):
            levels = torch.stft(samples, length, hop, window=torch.hann_window(length), return_complex=True).abs()
            levels = (levels / length**0.5 + 1e-3).log() / 2 + 1
            maps = network(levels.expand(1, 3, -1, -1).contiguous(memory_format=torch.channels_last))
            found[name] = torch.cat([adaptive_avg_pool1d(one[0].mean(-1), 4).flatten() for one in maps]).sqrt().numpy()
        return found

    return describe


def vocoded(file, digest):
    """Real speech rebuilt from its mel spectrogram by Griffin and Lim's method, then reposted."""
    samples = _excerpt(file, np.random.default_rng(0))
    filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=1024, n_mels=80)
    levels = (np.linalg.pinv(filters) @ (filters @ abs(librosa.stft(samples, n_fft=1024)))).clip(min=0)
    return _reposted(librosa.griffinlim(levels, n_iter=12, random_state=0), digest)


@cache
def _mimi():
    from transformers import MimiModel

    return MimiModel.from_pretrained("kyutai/mimi", use_kernels=False).eval()


def through_codec(file, digest):
    """Real speech rebuilt by a neural codec, as the newer voices are from their tokens, then reposted."""
    samples = _excerpt(file, np.random.default_rng(0))
    samples = samples[max(0, len(samples) // 2 - 2 * SAMPLE_RATE) :][: 4 * SAMPLE_RATE]
    sound = torch.from_numpy(resample_poly(0.7 * samples / max(abs(samples).max(), 1e-6), 3, 2)).float()
    rebuilt = _mimi()(sound[None, None], num_quantizers=Random(digest).choice((8, 16, 32))).audio_values
    return _reposted(resample_poly(rebuilt[0, 0].numpy(), 2, 3), digest)


def _reposted(rebuilt, digest):
    return Augmentation(0)(io.BytesIO(encode_sound(0.9 * rebuilt / max(abs(rebuilt).max(), 1e-6))), digest)


def main(corpus, folder):
    judged = sampled(corpus, ["speech"], MOST_FILES)
    pairs = copies([one for one in judged if not one.fake][::3], vocoded, fake=True)
    bench = Bench(folder, Kind.SPEECH, judged, vocoded=pairs, coded=copies(pairs, through_codec))
    acoustics = Acoustics(Acoustics.current)
    usual = {"whisper": whisper_describer(), "acoustics": lambda part: {"all": acoustics.extract(part).vector}}
    bench.describe(usual | {"spectrograms": spectrogram_describer()})
    bench.describe(usual, "vocoded")
    _mimi()  # Once, before the threads ask for it
    bench.describe(usual, "coded")
    means, spreads = ["mean 2", "mean 3"], ["spread 2", "spread 3"]

    def both(names=means, settings=HEAD, **options):
        heads = (
            bench.scores("whisper", names, settings, **options),
            bench.scores("acoustics", ["all"], settings, **options),
        )
        return bench.joined(*heads)

    print(HEADER)
    default = bench.report("The default's two heads", both())
    bench.report("Whisper's first layer as well", both(["mean 1", *means]))
    bench.report("Whisper's spread over time as well", both(means + spreads))
    bench.report("Blind to what parts real collections", both(settings=HeadSettings(192, 0.2, True)))
    bench.report("Real speech rebuilt by Griffin-Lim, as fakes", both(extras=["vocoded"]))
    bench.report("Real speech rebuilt by the Mimi codec, as fakes", both(extras=["coded"]))
    for names in (["narrow"], ["wide"], ["narrow", "wide"]):
        alone = bench.report(
            f"ResNet-18 on {' and '.join(names)} spectrograms", bench.scores("spectrograms", names, HEAD)
        )
        bench.report("The same, with the default's", bench.joined(default, alone))
