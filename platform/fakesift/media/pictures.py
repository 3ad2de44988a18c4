"""Decoding a picture to what a viewer would show: upright, opaque, 8-bit sRGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from fakesift.domain.errors import MediaError
from fakesift.domain.limits import (
    MAX_PICTURE_BYTES,
    MAX_PICTURE_FRAMES,
    MAX_PICTURE_PIXELS,
    MAX_PIXELS_IN_ALL_FRAMES,
    MIN_PICTURE_SIDE_PX,
)

pi_heif.register_heif_opener()

# Pillow knows more formats, some of which start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "TIFF", "BMP")
FORMAT_NAMES = "JPEG, PNG, WebP, GIF, HEIC, AVIF, TIFF and BMP"
_PICTURE_BRANDS = b"avif avis heic heix heim heis hevc hevx hevm hevs mif1 msf1".split()
# Larger pictures are halved for as long as their short side stays above this. No extractor needs more.
WORKING_SIDE_PX = 640
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_BLANK_LEVELS = 4


@dataclass(frozen=True)
class Picture:
    """Decoded once and shared by the extractors. `width` and `height` are as displayed; `pixels` may be smaller."""

    pixels: Image.Image
    width: int
    height: int

    @cached_property
    def why_unjudgeable(self) -> str | None:
        """Why no analysis could say anything about this picture, if so."""
        if min(self.width, self.height) < MIN_PICTURE_SIDE_PX:
            return f"too small: a side is under {MIN_PICTURE_SIDE_PX} pixels"
        if np.ptp(self.pixels.getextrema(), axis=1).max() <= _BLANK_LEVELS:
            return "blank: the picture is one flat colour"
        return None


class PictureFile:
    """An open picture, which may have several frames or pages. Its methods raise MediaError."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        # The other pictures of an MPO are depth maps, gain maps or the second eye, which no viewer shows.
        self.has_several = image.format != "MPO" and getattr(image, "is_animated", False)
        self.is_jpeg = image.format in ("JPEG", "MPO")
        self.has_pages = image.format in ("TIFF", "HEIF")
        self._frames: int = getattr(image, "n_frames", 1) if self.has_several else 1
        if self.has_several and (
            self._frames > MAX_PICTURE_FRAMES or self._frames * image.width * image.height > MAX_PIXELS_IN_ALL_FRAMES
        ):
            raise MediaError(
                f"the picture has {self._frames} frames of {image.width} by {image.height} pixels; "
                f"the limit is {MAX_PICTURE_FRAMES} frames, and {MAX_PIXELS_IN_ALL_FRAMES // 10**9} gigapixels in all"
            )

    def picture(self) -> Picture:
        """The current frame or page."""
        with _as_media_errors():
            return _decode(self._image)

    @property
    def metadata(self) -> dict[Any, Any]:
        """Whole only once a frame has been decoded."""
        return self._image.info

    def guessed_length_s(self) -> float:
        return self._duration_s() * self._frames

    def durations_s(self) -> Iterator[float]:
        """Make each frame or page the current one in turn."""
        with _as_media_errors():
            for frame in ImageSequence.Iterator(self._image):
                _check_size(frame)
                frame.load()
                yield self._duration_s()

    def _duration_s(self) -> float:
        stated_s = float(self._image.info.get("duration", 0)) / 1000
        return stated_s if stated_s > 0.01 else 0.1  # As browsers do


def is_picture(file: BinaryIO) -> bool:
    file.seek(0)
    start = file.read(16)
    if start[4:8] == b"ftyp":  # Shared with MP4, and Pillow claims brands that video has too.
        return start[8:12] in _PICTURE_BRANDS
    Image.init()
    return any(accept and accept(start) for _, accept in map(Image.OPEN.__getitem__, FORMATS))


@contextmanager
def open_picture(file: BinaryIO) -> Iterator[PictureFile]:
    if (size := file.seek(0, io.SEEK_END)) > MAX_PICTURE_BYTES:
        raise MediaError(f"the picture has {size:,} bytes; the limit is {MAX_PICTURE_BYTES:,}")
    file.seek(0)
    with _as_media_errors():
        image = Image.open(file, formats=FORMATS)
        pictures = PictureFile(image)
    with image:
        yield pictures


def decode_picture(file: BinaryIO) -> Picture:
    """Decode the first frame, or raise MediaError."""
    with open_picture(file) as pictures:
        return pictures.picture()


@contextmanager
def _as_media_errors() -> Iterator[None]:
    try:
        yield
    except (MediaError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise MediaError("the picture is truncated or damaged: its header cannot be read") from error
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # Each decoder has its own idea of what to raise on bad bytes.
        raise MediaError(f"the picture is truncated or damaged: {str(error).strip()}") from error


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PICTURE_PIXELS:
        raise _too_large()


def _too_large() -> MediaError:
    return MediaError(f"the picture is larger than the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels")


def _decode(image: Image.Image) -> Picture:
    width, height = image.size
    _check_size(image)
    drafted = image.draft(None, (WORKING_SIDE_PX, WORKING_SIDE_PX))
    image.load()
    if not drafted:
        width, height = image.size
    if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS:
        width, height = height, width

    pixels = _to_8_bits(image)
    if pixels.has_transparency_data:
        pixels = pixels.convert("RGBA")
    elif pixels.mode not in ("RGB", "L", "CMYK"):
        pixels = pixels.convert("RGB")
    if (halvings := (min(pixels.size) // WORKING_SIDE_PX).bit_length() - 1) > 0:
        pixels = pixels.reduce(2**halvings)
    pixels = _to_srgb(_upright(pixels, image.getexif()), image.info.get("icc_profile"))
    pixels.info.clear()
    return Picture(pixels, width, height)


def _upright(pixels: Image.Image, exif: Image.Exif) -> Image.Image:
    # Pillow rewrites all metadata after turning a picture, and fails on the odd tags that cameras leave.
    bare = pixels.copy()
    bare.info.clear()
    bare.getexif()[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(bare, in_place=True)
    return bare


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey down. Pillow does so for colour, but clips grey to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    levels = np.nan_to_num(np.array(image, dtype=np.float32), copy=False)
    if image.mode.startswith("I;16"):
        bits = image.tag_v2[ExifTags.Base.BitsPerSample][0] if isinstance(image, TiffImagePlugin.TiffImageFile) else 16
        white = 2.0**bits - 1
    else:  # Floats and 32-bit integers have no agreed white.
        white = next((level for level in (1.0, 255.0, 65535.0) if levels.max() <= level), float(levels.max()))
    levels *= 255 / white
    return Image.fromarray(levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8))


def _to_srgb(pixels: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = pixels.getchannel("A") if pixels.mode == "RGBA" else None
    colour = pixels.convert("RGB") if alpha else pixels
    transform = _srgb_transform(profile, colour.mode) if profile else None
    colour = transform.apply(colour) if transform else colour.convert("RGB")
    return Image.composite(colour, Image.new("RGB", colour.size, "white"), alpha) if alpha else colour


@lru_cache(maxsize=16)
def _srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None  # Viewers ignore a profile that is broken or does not fit.
