import csv
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from fakesift.domain.errors import MediaError
from fakesift.media.pictures import decode_picture
from pictures import SHARED, encoded, photograph

KINDS = ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "TIFF", "BMP"]
# How a picture is stored so that each EXIF orientation shows it upright.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
SMALL = photograph().resize((120, 80))


def decode(content):
    return decode_picture(io.BytesIO(content))


def difference(picture, expected):
    return np.abs(np.asarray(picture.pixels, float) - np.asarray(expected.convert("RGB"))).mean()


def orientation(number):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = number
    return exif


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_shows_the_same_picture(kind):
    assert difference(decode(encoded(SMALL, kind)), SMALL) < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("number", STORED)
def test_orientation_is_applied_once(kind, number):
    picture = decode(encoded(SMALL.transpose(STORED[number]), kind, exif=orientation(number)))

    assert (picture.width, picture.height) == SMALL.size
    assert difference(picture, SMALL) < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_large_sideways_picture_is_reduced_but_reports_its_displayed_size(kind):
    picture = decode(encoded(SMALL.resize((3001, 2000)), kind, exif=orientation(6)))

    assert (picture.width, picture.height) == (2000, 3001)
    assert picture.pixels.size == (1000, 1501)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bit_grey_is_scaled_rather_than_clipped(kind):
    grey = SMALL.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)

    assert difference(decode(encoded(deep, kind)), grey) == 0


def test_float_tiff_is_scaled():
    grey = SMALL.convert("L")

    assert difference(decode(encoded(Image.fromarray(np.asarray(grey, np.float32) / 255), "TIFF")), grey) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_what_transparency_hides_is_not_seen(mode):
    hidden = SMALL.convert(mode)
    hidden.putalpha(0)

    assert difference(decode(encoded(hidden)), Image.new("RGB", SMALL.size, "white")) == 0


def test_cmyk_is_converted():
    assert difference(decode(encoded(SMALL.convert("CMYK"), "JPEG", quality=95)), SMALL) < 4


def test_broken_colour_profile_is_ignored():
    assert difference(decode(encoded(SMALL, icc_profile=b"not a profile")), SMALL) == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_truncated_picture_is_an_error(kind, kept):
    content = encoded(photograph(), kind)

    with pytest.raises(MediaError, match="truncated or damaged"):
        decode(content[: int(len(content) * kept)])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_huge_picture_is_refused_from_its_header(side):
    content = bytearray(encoded(SMALL))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))

    with pytest.raises(MediaError, match="limit of 160 megapixels"):
        decode(bytes(content))


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(KINDS), st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), max_size=4))
def test_damaged_bytes_give_a_picture_or_a_media_error(kind, changes):
    content = bytearray(encoded(SMALL, kind))
    for place, value in changes:
        content[place] = value

    try:
        outcome = decode(bytes(content)).pixels.mode
    except MediaError as error:
        outcome = "explained" if str(error) else None
    assert outcome in ("RGB", "explained")


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs the shared sample files")
@pytest.mark.long
def test_files_from_real_devices_have_their_displayed_size_and_length(scanner):
    with (SHARED / "formats" / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows

    for row in rows:
        report = scanner.scan(SHARED / "formats" / row["file"])
        size = tuple(int(row[side]) if row[side] else None for side in ("width", "height"))
        assert (report.error, report.modality, report.width, report.height) == (None, row["modality"], *size), row
        assert report.duration_s == (
            pytest.approx(float(row["duration_s"]), abs=0.15) if row["duration_s"] else None
        ), row
        assert not [skip for skip in report.skipped if "damaged" in skip.reason], row
