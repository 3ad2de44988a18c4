"""Faces, video and speech for tests. The face is the portrait that matplotlib ships; the speech is synthetic."""

import io
from fractions import Fraction
from functools import cache
from random import Random

import av
import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageChops, ImageEnhance, ImageFilter

from fakesift.learning.voices import SENTENCES, VOICES, speak
from fakesift.media.parts import SAMPLE_RATE
from fakesift.media.reading import reading
from pictures import photograph

FACE_BOX = (168, 125, 352, 335)  # In the portrait


@cache
def _portrait():
    return Image.open(get_sample_data("grace_hopper.jpg")).convert("RGB")


def portrait(seed=0, swapped=False):
    """256 by 300. Where it is `swapped`, the face is changed so plainly that a few files teach it."""
    picture, chance = _portrait().copy(), Random(seed)
    if swapped:
        face = picture.crop(FACE_BOX).filter(ImageFilter.GaussianBlur(4))
        picture.paste(ImageEnhance.Color(ImageEnhance.Brightness(face).enhance(1.2)).enhance(0.3), FACE_BOX)
    if seed:
        picture = ImageChops.offset(picture, chance.randint(-20, 20), chance.randint(-20, 20))
        picture = ImageEnhance.Brightness(picture).enhance(chance.uniform(0.85, 1.15))
    return picture.resize((256, 300), Image.Resampling.LANCZOS)


def side_by_side(*pictures):
    return Image.fromarray(np.hstack(pictures))


def swaying(picture, seconds, rate=10):
    for number in range(round(seconds * rate)):
        yield ImageChops.offset(picture, round(6 * np.sin(3 * number / rate)), 0)


def panning(count, number=0, speed=1.3):
    """A camera that drifts across a photograph."""
    picture = photograph(number)
    corners = ((10 + speed * frame, 90 + 40 * np.sin(frame / 37)) for frame in range(count))
    return [picture.resize((320, 240), Image.Resampling.BICUBIC, (x, y, x + 320, y + 240)) for x, y in corners]


def passing(count):
    """A still camera, past which something small goes."""
    scene, thing = photograph(0).resize((480, 320)), photograph(1).crop((230, 130, 390, 330)).resize((32, 48))
    frames = [scene.copy() for _ in range(count)]
    for number, frame in enumerate(frames):
        frame.paste(thing, (20 + 2 * number, 200))
    return frames


@cache
def _sentence(voice, number):
    import onnxruntime  # Only now that fakesift has turned its telemetry off

    onnxruntime.set_seed(0)
    return speak(VOICES[voice], SENTENCES[number], Random(number))


def speech(seconds, first_sentence=0, voice=0):
    """The toy model takes voice 0 for real, and voice 1 for cloned."""
    sentences = [_sentence(voice, first_sentence + number) for number in range(min(6, int(seconds // 4) + 1))]
    return np.resize(np.concatenate(sentences), round(seconds * SAMPLE_RATE))


def music(seconds):
    times = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    notes = np.random.default_rng(0).choice([220, 262, 294, 330, 392, 440], (round(2 * seconds), 3))
    overtones = np.arange(1, 5)[:, None, None, None]
    chords = (np.sin(2 * np.pi * overtones * notes[..., None] * times) / overtones).sum(axis=(0, 2))
    return (0.1 * chords * np.exp(-4 * times)).ravel().astype(np.float32)


def movie(
    pictures=(),
    sounds=(),
    rate=10,
    times_s=None,
    container="matroska",
    codec="libx264",
    sound_codec="aac",
    sound_rate=SAMPLE_RATE,
    layout="mono",
    sound_from_s=0,
    prepare=None,
):
    """A file's bytes. `prepare` may change the video stream before any frame is written."""
    saved, pictures = io.BytesIO(), list(pictures)
    with av.open(saved, "w", container) as output:
        if pictures:
            video = output.add_stream(codec, rate, width=pictures[0].width, height=pictures[0].height)
            video.options = {"preset": "ultrafast", "crf": "20"} if codec == "libx264" else {}
            video.codec_context.time_base = Fraction(1, 1000) if times_s else Fraction(1, rate)
            if prepare:
                prepare(video)
        streams = [output.add_stream(sound_codec, sound_rate, layout=layout) for _ in sounds]
        packets = []
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = (
                round(1000 * times_s[number]) if times_s else number,
                video.codec_context.time_base,
            )
            packets += video.encode(frame)
        packets += video.encode(None) if pictures else []
        for stream, sound in zip(streams, sounds, strict=True):
            for start in range(0, len(sound), 1024):
                frame = av.AudioFrame.from_ndarray(sound[None, start : start + 1024].astype(np.float32), "flt", "mono")
                frame.sample_rate, frame.pts = SAMPLE_RATE, start + round(sound_from_s * SAMPLE_RATE)
                frame.time_base = Fraction(1, SAMPLE_RATE)
                packets += stream.encode(frame)
            packets += stream.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return saved.getvalue()


def recording(sound, **options):
    return movie(sounds=[sound], **{"container": "wav", "sound_codec": "pcm_s16le"} | options)


def with_packets_ruined(content, kind, share=1.0):
    """The same streams, with noise in place of the last `share` of the packets of one kind."""
    saved, noise = io.BytesIO(), np.random.default_rng(0)
    with av.open(io.BytesIO(content)) as source, av.open(saved, "w", "matroska") as output:
        copies = {stream.index: output.add_stream_from_template(stream) for stream in source.streams}
        for packet in source.demux():
            if packet.size:
                if (
                    packet.stream.type == kind
                    and packet.pts * packet.time_base >= (1 - share) * source.duration / 1e6 - 0.1
                ):
                    packet.update(noise.bytes(packet.size))
                packet.stream = copies[packet.stream.index]
                output.mux(packet)
    return saved.getvalue()


def parts_of(content, *kinds):
    """The facts, and the parts of these kinds."""
    with reading(io.BytesIO(content), kinds) as (facts, parts):
        return facts, [part for part in parts if part.kind in kinds]
