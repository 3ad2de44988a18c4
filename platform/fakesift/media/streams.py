"""One pass over a video or recording, which yields its parts as they are decoded."""

from collections import deque
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

from fakesift.domain.errors import MediaError
from fakesift.domain.limits import MIN_VIDEO_S
from fakesift.media.container import Container
from fakesift.media.detail import RunGatherer
from fakesift.media.frames import Frame, FrameClock
from fakesift.media.motion import Follower, Loudness
from fakesift.media.parts import Facts, Kind, Part
from fakesift.media.sampling import Sample, Sampler
from fakesift.media.sound import MonoMixer
from fakesift.media.speech import SpeechCutter
from fakesift.media.timeline import TimelineCutter

_MOST_FOLLOWERS_WAITING = 64


class _PictureTrack:
    def __init__(self, stream: Any, kinds: Collection[Kind], sampler: Sampler, loudness: Loudness | None) -> None:
        self._kinds, self._clock, self._loudness = kinds, FrameClock(stream), loudness
        self._following: dict[int, Follower] = {}
        self._waiting: deque[Follower] = deque()  # For their sound, which a file may store later
        self._runs, self._timeline = RunGatherer(), TimelineCutter(sampler.track)
        self.sampler = sampler
        self.size: tuple[int, int] | None = None

    def add(self, start_s: float, end_s: float, stored: Any) -> Iterator[Part]:
        for frame in self._clock.add(start_s, end_s, stored):
            yield from self._see(frame, self.sampler.offer(frame.index, frame.start_s, frame.end_s, frame.picture))

    def finish(self) -> Iterator[Part]:
        for frame in self._clock.finish():
            sample = self.sampler.offer(frame.index, frame.start_s, frame.end_s, frame.picture)
            yield from self._see(frame, sample or self.sampler.finish(frame.index, frame.end_s, frame.picture))
        yield from self._runs.finish()
        yield from self._timeline.finish()
        self._waiting += (follower for follower in self._following.values() if follower.is_long_enough)
        yield from (follower.motion(self._loudness or Loudness()) for follower in self._waiting)

    def _see(self, frame: Frame, sample: Sample | None) -> Iterator[Part]:
        self.size = self.size or frame.size
        if Kind.TIMELINE in self._kinds:
            yield from self._timeline.add(frame)
        if Kind.DETAIL in self._kinds:
            yield from self._runs.add(frame, sample.scenes[0].place if sample and sample.scenes else None)
        if sample:
            yield from sample.parts
            for face, crop in zip(sample.faces, sample.crops, strict=True) if Kind.MOTION in self._kinds else ():
                self._following.setdefault(crop.place.track, Follower(face, sample.picture.pixels.size, crop.place))
        for track, follower in list(self._following.items()):
            if not follower.follow(frame):
                del self._following[track]
                self._waiting += [follower] if follower.is_long_enough else []
        while self._waiting and (
            not self._loudness
            or self._loudness.known_until_s >= self._waiting[0].times_s[-1]
            or len(self._waiting) > _MOST_FOLLOWERS_WAITING
        ):
            yield self._waiting.popleft().motion(self._loudness or Loudness())


class _SoundTrack:
    def __init__(self, kinds: Collection[Kind], track: int, loudness: Loudness | None) -> None:
        self._kinds, self._mix, self._loudness = kinds, MonoMixer(), loudness
        self.cutter = SpeechCutter(track)

    def add(self, start_s: float, end_s: float, stored: Any) -> Iterator[Part]:
        for samples in self._mix(stored):
            if self._loudness:
                self._loudness.add((start_s + end_s) / 2, samples)
            if Kind.SPEECH in self._kinds:
                yield from self.cutter.add(start_s, samples)

    def finish(self) -> Iterator[Part]:
        return self.cutter.finish()


def stream_parts(container: Container, kinds: Collection[Kind], facts: Facts) -> Iterator[Part]:
    """Every video and sound track is analysed, since a player may choose any. `facts` is complete at the end."""
    numbers = count()
    heard = [stream for stream in container.sounds if stream.codec_context]
    loudness = Loudness() if heard and container.pictures else None
    pictures = {
        stream.index: _PictureTrack(stream, kinds, Sampler(kinds, numbers, container.stated_s), loudness)
        for stream in container.pictures
    }
    sounds = {
        stream.index: _SoundTrack(kinds, next(numbers), loudness if stream is heard[0] else None) for stream in heard
    }
    tracks: dict[int, _PictureTrack | _SoundTrack] = {**pictures, **sounds}
    for stream, start_s, end_s, stored in container.decode([*container.pictures, *heard]):
        yield from tracks[stream.index].add(start_s, end_s, stored)
    for track in tracks.values():
        yield from track.finish()

    if not any(tally.frames for tally in container.tallies.values()):
        raise MediaError(f"the {facts.modality} {container.damage([*container.pictures, *container.sounds][0])}")
    facts.duration_s = round(container.duration_s, 3)
    for stream in container.pictures:
        picture_track = pictures[stream.index]
        if picture_track.size and not facts.width:
            facts.width, facts.height = picture_track.size
        if reason := picture_track.sampler.why_unjudgeable:
            facts.absent |= dict.fromkeys((Kind.SCENE, Kind.DETAIL), reason)
        if damage := container.damage(stream):
            facts.lost |= dict.fromkeys((Kind.SCENE, Kind.FACE, Kind.DETAIL, Kind.TIMELINE), f"the video {damage}")
    if pictures and container.decoded_s < MIN_VIDEO_S:
        facts.lost = dict.fromkeys((Kind.SCENE, Kind.DETAIL), f"too short: under {MIN_VIDEO_S} s of video") | facts.lost
    facts.absent[Kind.SPEECH] = next((track.cutter.why_no_speech for track in sounds.values()), "no sound")
    # Phones add a second, spatial track that only they can play. The ordinary one beside it holds the same sound.
    for stream in heard or container.sounds:
        if damage := container.damage(stream):
            facts.lost[Kind.SPEECH] = f"the sound {damage}"
