"""Time speech beside UnivFD, and video beside its bare decode; measure memory on long video.

    python benchmarks/stream_speed.py VIDEO RECORDING [--memory]

VIDEO should show a talking face, and RECORDING hold speech. FFmpeg loops them into the files that are timed, at the
bit rates that YouTube advises for uploads unless --megabits says otherwise. The bare decode is PyAV's, of picture
and sound, on all cores, with nothing converted.
"""

import argparse
import os
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from timing import seconds, summary, time_library, time_peer

CLIPS = 60
# In a small process of its own, because a child's peak starts at the size of its parent.
PEAK_MEGABYTES = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def ffmpeg(*arguments: object) -> str:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)
    return str(arguments[-1])


def looped(folder: Path, video: str, recording: str, height: int, megabits: float, minutes: int) -> str:
    coding = f"-t 20 -map 0:v -vf scale={height * 16 // 9}:{height},fps=30 -pix_fmt yuv420p -preset veryfast"
    piece = folder / f"piece-{height}-{megabits}.mp4"
    if not piece.exists():
        ffmpeg("-stream_loop", -1, "-i", video, *coding.split(), "-b:v", f"{megabits}M", piece)
    inputs = ("-stream_loop", -1, "-i", piece, "-stream_loop", -1, "-i", recording)
    muxing = f"-t {60 * minutes} -map 0:v -map 1:a -c:v copy -ar 48000 -ac 2"
    return ffmpeg(*inputs, *muxing.split(), folder / f"{height}-{megabits}-{minutes}.mp4")


def bare_decode(path: str) -> None:
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0, audio=0):
            pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("recording")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabits", type=float, nargs="+", default=[5], help="bit rates for the minute of 720p")
    parser.add_argument("--memory", action="store_true", help="also scan one and ten minutes of 1080p")
    arguments = parser.parse_args()

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        make = partial(looped, folder, arguments.video, arguments.recording)
        cut = ("-stream_loop", -1, "-i", arguments.recording, "-t", 4, "-ac", 1, "-ar", 16_000, "-b:a", "32k")
        clips = [ffmpeg(*cut, "-ss", number / 10, folder / f"{number}.opus") for number in range(CLIPS)]
        time_library(clips[:8])
        rounds = [(time_peer(), time_library(clips)) for _ in range(arguments.rounds)]
        peer, ours = (1000 * statistics.median(column) for column in zip(*rounds, strict=True))
        print(
            f"4 s of speech: {ours:.1f} ms against UnivFD's {peer:.0f}, one part in",
            summary([a / b for a, b in rounds]),
        )

        for megabits in arguments.megabits:
            time_library(minute := [make(720, megabits, 1)])
            rounds = [(seconds(partial(bare_decode, *minute)), time_library(minute)) for _ in range(arguments.rounds)]
            bare, ours = (statistics.median(column) for column in zip(*rounds, strict=True))
            ratios = summary([b / a for a, b in rounds])
            print(f"A minute of 720p at {megabits} Mbit/s: {ours:.2f} s against {bare:.2f} to decode, {ratios} times")

        for minutes in (1, 10) if arguments.memory else ():
            scan = [sys.executable, "-m", "fakesift_services", "scan", make(1080, 8, minutes), "--json"]
            environment = os.environ | {"FAKESIFT_HOME": str(folder / "home")}
            peak = subprocess.check_output([sys.executable, "-c", PEAK_MEGABYTES, *scan], env=environment, text=True)
            print(f"{minutes} min of 1080p: peak memory {peak.strip()} MB")


if __name__ == "__main__":
    main()
