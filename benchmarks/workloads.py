"""Small and large inputs, made from the corpus's training files, by which no speed was tuned."""

import csv
import subprocess
from functools import cached_property
from itertools import cycle, product
from pathlib import Path

from PIL import Image, ImageOps

from fakesift.media.faces import find_faces

VIDEOS = {"10 s of 360p": (360, 1, 10), "1 min of 720p": (720, 5, 60), "10 s of 4K": (2160, 40, 10)}


def ffmpeg(*arguments: object) -> str:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)
    return str(arguments[-1])


class Workloads:
    """Files that are already in `folder` are not made again. Bit rates are those that YouTube advises for uploads."""

    def __init__(self, corpus: Path, folder: Path) -> None:
        self._corpus, self._folder = corpus, folder
        folder.mkdir(parents=True, exist_ok=True)
        with (corpus / "index.csv").open(newline="") as index:
            self._rows = list(csv.DictReader(index))

    @property
    def dev_pictures(self) -> list[str]:
        rows = (row for row in self._rows if row["split"] == "dev" and row["modality"] == "image")
        return sorted(str(self._corpus / row["reposted"]) for row in rows)

    def training_pictures(self, count: int) -> list[str]:
        paths = sorted(row["path"] for row in self._rows if row["split"] == "train" and row["modality"] == "image")
        return [str(self._corpus / path) for path in paths[:count]]

    def of_each_size(self) -> dict[str, str]:
        return {
            "Thumbnail": self.photograph(160, 120),
            "1 megapixel": self.photograph(1152, 864),
            "12 megapixels": self.photograph(4000, 3000),
            "48 megapixels": self.photograph(8000, 6000),
            "Portrait": self.faces(1, 1),
            "Crowd of 24": self.faces(6, 4),
            "3 s of speech": self.speech(3),
            "30 min of speech": self.speech(1800),
        } | {name: self.video(*shape) for name, shape in VIDEOS.items()}

    def photograph(self, width: int, height: int) -> str:
        """One mosaic at every size. Enlarging one picture would make a file that is unduly easy to decode."""
        if not (path := self._folder / f"{width}.jpg").exists():
            self._mosaic.resize((width, height), Image.Resampling.LANCZOS).save(path, quality=92)
        return str(path)

    def faces(self, columns: int, rows: int) -> str:
        if not (path := self._folder / f"faces-{columns}.jpg").exists():
            self._tiled(self._real("ffhq-vs-stylegan2"), columns, rows, (1024 // rows,) * 2).save(path, quality=92)
        return str(path)

    def speech(self, seconds: int, start_s: float = 0) -> str:
        if not (path := self._folder / f"{seconds}-{start_s}.opus").exists():
            ffmpeg("-stream_loop", -1, "-i", self._recording, "-ss", start_s, "-t", seconds, "-b:a", "32k", path)
        return str(path)

    def video(self, height: int, megabits: float, seconds: int) -> str:
        """A talking face."""
        if not (piece := self._folder / f"{height}-{megabits}.mp4").exists():
            coding = f"-t 10 -map 0:v -vf scale={height * 16 // 9}:{height},fps=30 -pix_fmt yuv420p -preset veryfast"
            ffmpeg("-stream_loop", -1, "-i", self._talking, *coding.split(), "-b:v", f"{megabits}M", piece)
        if not (path := self._folder / f"{height}-{megabits}-{seconds}.mp4").exists():
            inputs = ("-stream_loop", -1, "-i", piece, "-stream_loop", -1, "-i", self._recording)
            ffmpeg(*inputs, *f"-t {seconds} -map 0:v -map 1:a -c:v copy -ar 48000 -ac 2 -aac_coder fast".split(), path)
        return str(path)

    @cached_property
    def _mosaic(self) -> Image.Image:
        faceless = (path for path in self._real("bsds500") if not find_faces(Image.open(path).convert("RGB")))
        return self._tiled(faceless, 20, 20, (400, 300))

    @cached_property
    def _recording(self) -> Path:
        return max(self._real("librispeech"), key=lambda path: path.stat().st_size)

    @cached_property
    def _talking(self) -> Path:
        return self._real("faceforensics", "video")[0]

    def _real(self, collection: str, modality: str | None = None) -> list[Path]:
        rows = (row for row in self._rows if (row["collection"], row["label"]) == (collection, "real"))
        if not (paths := [self._corpus / row["path"] for row in rows if modality in (None, row["modality"])]):
            raise SystemExit(f"The corpus lacks the collection {collection}.")  # Or a blank picture would be timed.
        return paths

    @staticmethod
    def _tiled(paths, columns: int, rows: int, size: tuple[int, int]) -> Image.Image:
        whole = Image.new("RGB", (columns * size[0], rows * size[1]))
        for (column, row), path in zip(product(range(columns), range(rows)), cycle(paths), strict=False):
            whole.paste(ImageOps.fit(Image.open(path).convert("RGB"), size), (column * size[0], row * size[1]))
        return whole
