"""Time every feature through every interface, on small and large inputs.

    python benchmarks/speed.py CORPUS [SECTION...] [--inputs FOLDER]

Both sides of a ratio use all cores, after a warm-up, with no cached features, and take turns so that a busy moment
slows both. U is UnivFD's cost. It needs FFmpeg, and Debian's chromium for the console.
"""

import argparse
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import torch

from fakesift.features.hardware import fastest_precision, processor_precision
from fakesift.store.database import Database
from interfaces import FAKESIFT, ON_RAY, empty_home, service, time_and_weigh, time_command, time_library, unseen
from stored_items import multiply, page_times, retraining_s
from timing import gigabytes, seconds, time_peer
from workloads import Workloads

ROUNDS, CLIENTS = 3, 8
say = partial(print, flush=True)


def side_by_side(title: str, ours, theirs, rounds: int = ROUNDS) -> None:
    """Each is given the number of the round, and returns seconds."""
    times = np.array([(ours(number), theirs(number)) for number in range(rounds)])
    (own, other), ratios = np.median(times, axis=0), times[:, 0] / times[:, 1]
    spread = f"{np.median(ratios):.3f} ({ratios.min():.3f} to {ratios.max():.3f})"
    say(f"{title}: {1000 * own:,.0f} ms against {1000 * other:,.0f}, a ratio of {spread}")


def pictures(inputs: Workloads, every: int = 1) -> None:
    files = inputs.dev_pictures[::every]
    time_library(inputs.training_pictures(24))
    side_by_side("A reposted dev picture, to U", lambda n: time_library(files[n::5]), lambda _: time_peer(), 5)
    if processor_precision().products is torch.bfloat16:
        say(f"U in bf16: {1000 * statistics.median(time_peer(torch.bfloat16) for _ in range(ROUNDS)):.0f} ms")
    large, small = [inputs.photograph(4000, 3000)] * 8, [inputs.photograph(1152, 864)] * 8
    side_by_side("12 megapixels, to 1", lambda _: time_library(large), lambda _: time_library(small))


def streams(inputs: Workloads) -> None:
    def bare_decode(path: str) -> None:
        with av.open(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            for _ in container.decode(video=0, audio=0):
                pass

    time_library(clips := [inputs.speech(4, number / 10) for number in range(30)])
    side_by_side("4 s of speech, to U", lambda _: time_library(clips), lambda _: time_peer())
    time_library([inputs.video(360, 1, 10)])
    for megabits in (5, 1):
        minute = inputs.video(720, megabits, 60)
        side_by_side(
            f"A minute of 720p at {megabits} Mbit/s, to its bare decode",
            lambda _, minute=minute: time_library([minute]),
            lambda _, minute=minute: seconds(partial(bare_decode, minute)),
        )


def commands(inputs: Workloads) -> None:
    files, importing = inputs.training_pictures(100), [sys.executable, "-c", "import torch, timm"]
    say(f"fakesift --help: {time_command('--help'):.2f} s")
    side_by_side(
        "One picture from cold, to importing torch and timm",
        lambda _: time_command("scan", inputs.photograph(1152, 864)),
        lambda _: seconds(partial(subprocess.run, importing, check=True)),
    )
    with TemporaryDirectory() as folder:
        for name, some in (("old", files[:50]), ("new", files[50:100])):
            (own := Path(folder, name)).mkdir()
            for file in map(Path, some):
                (own / file.name).symlink_to(file.absolute())
        old, new = Path(folder, "old"), Path(folder, "new")
        features = {
            "scan": [old, new],
            "scan --evidence": [Path(folder, "evidence"), old, new],
            "select --count 10": [old, new],
            "drift": [old, new],
        }
        for name, arguments in features.items():
            say(f"{name}, 100 pictures: {time_command(*name.split(), *arguments):.1f} s")


def batch(inputs: Workloads) -> None:
    time_library((files := inputs.training_pictures(2000))[:24])
    library_s = time_library(files[::4]) * 1000  # A quarter of the files stands for half, before and after.
    with empty_home() as environment:
        run = partial(subprocess.run, [*FAKESIFT, "scan", *files, *ON_RAY], env=environment, capture_output=True)
        ray_s, again_s = seconds(partial(run, check=True)), seconds(run)
    library_s += time_library(files[2::4]) * 1000
    say(f"2,000 pictures on Ray: {ray_s:.0f} s against the library's {library_s:.0f}: {library_s / ray_s:.0%}")
    say(f"Resuming past them all: {again_s:.0f} s")


def growth(inputs: Workloads) -> None:
    pairs = {
        "60 and 600 pictures": (inputs.training_pictures(60), inputs.training_pictures(600)),
        "3 and 30 min of speech": ([inputs.speech(180)], [inputs.speech(1800)]),
        "30 s and 5 min of 1080p": ([inputs.video(1080, 8, 30)], [inputs.video(1080, 8, 300)]),
        "Two of 48 megapixels, and of 4K": (
            [inputs.photograph(8000, 6000), inputs.photograph(7999, 6000)],
            [inputs.video(2160, 40, 10), inputs.video(2160, 40, 9)],
        ),
    }
    for title, sizes in pairs.items():
        say(
            f"{title}:",
            " and ".join("{:.0f} s, {:.2f} GB".format(*time_and_weigh("scan", *one, "--json")) for one in sizes),
        )


def api(inputs: Workloads) -> None:
    files = inputs.dev_pictures
    with service() as up, ThreadPoolExecutor(CLIENTS) as pool:

        def time_clients(some: list[str]) -> float:
            return seconds(lambda: list(pool.map(up.client.scan, map(unseen, some)))) / len(some)

        def latency() -> str:
            times = [1000 * seconds(partial(up.client.scan, unseen(path))) for path in files[::16]]
            return f"median {np.median(times):.0f} ms, 95th percentile {np.quantile(times, 0.95):.0f}"

        time_library(files[:24]), time_clients(files[:24])
        side_by_side(
            f"The library, to the API with {CLIENTS} clients",
            lambda number: time_library(files[number::10]),
            lambda number: time_clients(files[number::10]),
        )
        say(f"One client's picture: {latency()}")
        job = up.client.submit(inputs.video(1080, 8, 300))
        time.sleep(3)
        say(f"Beside a long video: {latency()}. The video was still {up.client.job(job.id).status}.")


def sizes(inputs: Workloads) -> None:
    files = inputs.of_each_size()
    with service() as up, up.console() as page:

        def drop(path: str) -> None:
            page.locator("input[type=file]").set_input_files(path)
            page.locator(".name", has_text=Path(path).name).wait_for()
            page.get_by_text(re.compile("^Scann(ing…|ed 0)")).first.wait_for(state="detached")
            page.locator("[data-test-script-state=notRunning]").wait_for()

        def by_api(path: str) -> None:
            up.client.wait(up.client.submit(unseen(path)).id, 3600)

        for warming in (files["Portrait"], files["3 s of speech"], files["10 s of 360p"]):
            time_library([warming]), by_api(warming)
        page.get_by_test_id("stSidebarNav").get_by_role("link", name="Scan").click()
        say("| Seconds for | Library | Command | Command on Ray | API | Console |")
        for name, path in files.items():
            times = [time_library([path]), time_command("scan", path), time_command("scan", path, *ON_RAY)]
            times += [seconds(partial(by_api, path)), seconds(partial(drop, path))]
            say(f"| {name} |", " | ".join(f"{one:.2f}" for one in times), "|")
            page.get_by_role("button", name="Clear this list").click()
        time.sleep(3)
        say(f"The service, idle after that: {gigabytes(up.process):.2f} GB")


def stored(inputs: Workloads) -> None:
    with service() as up, up.console() as page, ThreadPoolExecutor(CLIENTS) as pool:
        reports = list(pool.map(up.client.scan, inputs.dev_pictures[::10]))
        small = page_times(page)
        multiply(Database(f"sqlite:///{up.home}/store/store.sqlite"), 100_000)
        large = page_times(page)
        for report in reports:
            up.client.label(report.id, report.label or "real")
        say(f"A round of retraining on 100 labels, among 100,000 items: {retraining_s(up.client):.1f} s")
    say("| Seconds for | 100 items | 100,000 |")
    for name in small:
        say(f"| {name} | {small[name]:.2f} | {large[name]:.2f} |")


def main() -> None:
    sections = {one.__name__: one for one in (pictures, streams, commands, batch, growth, api, sizes, stored)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(sections)}; by default all")
    parser.add_argument("--inputs", type=Path, help="keep the files that are made here, for the next run")
    parser.add_argument("--every", type=int, default=1, help="for pictures: take only every Nth")
    given = parser.parse_args()
    sections["pictures"] = partial(pictures, every=given.every)
    with TemporaryDirectory() as folder:
        inputs = Workloads(given.corpus, given.inputs or Path(folder))
        say(f"{torch.get_num_threads()} cores, {fastest_precision()}")
        for name in given.sections or sections:
            sections[name](inputs)


if __name__ == "__main__":
    main()
