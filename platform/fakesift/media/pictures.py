"""Decoding a picture to what a viewer would show: upright, opaque, 8-bit sRGB."""

import io
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, TiffImagePlugin, UnidentifiedImageError

from fakesift.domain.errors import MediaError
from fakesift.domain.limits import MAX_PICTURE_PIXELS, MIN_PICTURE_SIDE_PX
from fakesift.media.sources import mime_type

pi_heif.register_heif_opener()

DECODER_VERSION = 1  # Part of the cache key: raise it whenever the pixels change.
# Pillow knows more formats, some of which start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "TIFF", "BMP")
FORMAT_NAMES = "JPEG, PNG, WebP, GIF, HEIC, AVIF, TIFF and BMP"
_MIME_TYPES = {f"image/{name}" for name in ("jpeg", "png", "apng", "webp", "gif", "heic", "avif", "tiff", "bmp")}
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
    has_more_frames: bool = False

    @cached_property
    def why_unjudgeable(self) -> str | None:
        """Why no analysis could say anything about this picture, if so."""
        if min(self.width, self.height) < MIN_PICTURE_SIDE_PX:
            return f"too small: a side is under {MIN_PICTURE_SIDE_PX} pixels"
        if np.ptp(self.pixels.getextrema(), axis=1).max() <= _BLANK_LEVELS:
            return "blank: the picture is one flat colour"
        return None


def decode_picture(file: BinaryIO) -> Picture:
    """Decode the first frame, or raise MediaError."""
    try:
        with Image.open(file, formats=FORMATS) as image:
            return _decode(image)
    except MediaError:
        raise
    except UnidentifiedImageError as error:
        raise MediaError(_why_unidentified(mime_type(file))) from error
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # Each decoder has its own idea of what to raise on bad bytes.
        raise MediaError(f"the picture is truncated or damaged: {str(error).strip()}") from error


def _too_large() -> MediaError:
    return MediaError(f"the picture is larger than the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels")


def _why_unidentified(mime: str | None) -> str:
    if mime in _MIME_TYPES:
        return f"the picture is truncated or damaged: its {mime} header cannot be read"
    if mime and mime.startswith(("video/", "audio/")):
        return f"video and audio are not supported ({mime}): only pictures are analysed"
    return f"not a supported media file{f' ({mime})' if mime else ''}: fakesift reads {FORMAT_NAMES} pictures"


def _decode(image: Image.Image) -> Picture:
    width, height = image.size
    if width * height > MAX_PICTURE_PIXELS:
        raise _too_large()
    # An MPO's other pictures are depth maps, gain maps or the second eye, which no viewer shows.
    has_more_frames = image.format != "MPO" and getattr(image, "is_animated", False)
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
    return Picture(pixels, width, height, has_more_frames)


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
