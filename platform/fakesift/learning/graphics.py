"""Captions, screenshots and charts, drawn here because photo collections have none.

Generators' galleries are full of posters and infographics. Without these, text itself becomes a sign of a fake.
"""

import colorsys
import io
import textwrap
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random

import matplotlib
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
_WORDS = (  # noqa: SIM905
    "the of and to in is you that it for on are with as they at be this have from or one had by but not what all "
    "were when we there can your which their said if will each about how up out then many some would other into "
    "time people year report account message settings today total price order search home share follow reply "
    "meeting weekend update results growth revenue March June 2019 2024 12:45 37% $4.99 No. 8 Q3"
).split()


@cache
def _font_files() -> list[Path]:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    names = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral", "STIXGeneralBol")
    return [folder / f"{name}.ttf" for name in names]


def _font(size: float, chance: Random) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    size = max(size, 6)
    return (
        ImageFont.load_default(size)
        if chance.random() < 0.3
        else ImageFont.truetype(chance.choice(_font_files()), size)
    )


def _phrase(least: int, most: int, chance: Random) -> str:
    return " ".join(chance.choices(_WORDS, k=chance.randint(least, most))).capitalize()


def _colour(chance: Random, saturation: float = 0.7, value: float = 0.85) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(chance.random(), saturation * chance.uniform(0.5, 1.3), value)
    return round(red * 255), round(green * 255), round(blue * 255)


def _paper_and_ink(chance: Random) -> tuple[Colour, Colour]:
    if chance.random() < 0.25:
        return _colour(chance, 0.3, 0.12), (235, 235, 235)
    return _colour(chance, chance.choice((0, 0, 0.06, 0.2)), 1), (25, 25, 30)


def add_caption(pixels: Image.Image, chance: Random) -> Image.Image:
    pixels = pixels.copy()
    draw = ImageDraw.Draw(pixels)
    size = min(pixels.size) * chance.uniform(0.04, 0.11)
    font = _font(size, chance)
    for height in chance.sample((0.1, 0.5, 0.8, 0.9), chance.randint(1, 2)):
        middle = pixels.height * height
        if chance.random() < 0.4:
            draw.rectangle((0, middle - size, pixels.width, middle + size), chance.choice(("black", _colour(chance))))
        text = _phrase(2, 6, chance)
        text = text.upper() if chance.random() < 0.5 else text
        draw.text((pixels.width / 2, middle), text, "white", font, "mm", stroke_width=size // 16, stroke_fill="black")
    return pixels


def add_stickers(pixels: Image.Image, chance: Random) -> Image.Image:
    """One emoji or badge several times over, in a row or scattered."""
    shade = Image.radial_gradient("L").point(lambda distance: distance * 0.8)
    rim, middle = (Image.new("RGBA", shade.size, _colour(chance)) for _ in range(2))
    sticker = Image.composite(rim, middle, shade)
    outline = Image.new("L", sticker.size)
    sides = chance.choice((3, 4, 5, 6, 40, 40, 40, 40))
    ImageDraw.Draw(outline).regular_polygon((128, 128, 120), sides, chance.uniform(0, 90), "white")
    draw = ImageDraw.Draw(sticker)
    for _ in range(chance.randint(3, 7)):
        x, y, width, height = (chance.uniform(*bounds) for bounds in ((50, 170), (50, 170), (15, 70), (15, 70)))
        draw.chord(
            (x, y, x + width, y + height), 0, chance.choice((180, 360)), chance.choice(("black", _colour(chance)))
        )
    sticker.putalpha(outline)
    pixels, in_a_row = pixels.copy(), chance.random() < 0.5
    side, row = max(8, round(min(pixels.size) * chance.uniform(0.06, 0.2))), chance.randrange(pixels.height * 4 // 5)
    for number in range(chance.randint(2, 6)):
        placed = sticker if in_a_row or chance.random() < 0.7 else sticker.rotate(chance.uniform(-40, 40))
        placed = placed.resize((side, side), Image.Resampling.LANCZOS)
        corner = (number * side, row) if in_a_row else (chance.randrange(pixels.width), chance.randrange(pixels.height))
        pixels.paste(placed, corner, placed)
    return pixels


def add_repeated_text(pixels: Image.Image, chance: Random) -> Image.Image:
    """One phrase several times over, as a watermark, or as a list on plain paper."""
    paper, ink = _paper_and_ink(chance)
    plain = chance.random() < 0.5
    pixels = Image.new("RGB", pixels.size, paper) if plain else pixels.copy()
    size = min(pixels.size) * chance.uniform(0.03, 0.12)
    font, text, step = _font(size, chance), _phrase(1, 6, chance), round(size * chance.uniform(1.1, 4))
    left, indent = chance.randrange(pixels.width // 3), chance.choice((0, 0, chance.randrange(60)))
    for row in range(chance.randint(2, 12)):
        ImageDraw.Draw(pixels).text((left + row * indent, size + row * step), text, ink if plain else paper, font)
    return pixels


def frame_as_screenshot(pixels: Image.Image, chance: Random) -> Image.Image:
    """The picture as a post in a feed, or between plain bars."""
    side = min(pixels.size)
    margin, above, below = (round(side * chance.uniform(0, most)) for most in (0.15, 0.35, 0.35))
    paper, ink = _paper_and_ink(chance)
    page = Image.new("RGB", (pixels.width + 2 * margin, above + pixels.height + below), paper)
    if chance.random() < 0.7:
        draw = ImageDraw.Draw(page)
        line = side * chance.uniform(0.04, 0.06)
        font = _font(line * 0.75, chance)
        draw.circle((margin + line, line * 1.5), line, _colour(chance))
        for row in range(int(above / line) - 1):
            draw.text((margin + 2.5 * line, line * (row + 0.6)), _phrase(2, 9, chance), ink, font)
        for row in range(int(below / line) - 1):
            draw.text((margin, above + pixels.height + line * (row + 0.6)), _phrase(2, 9, chance), ink, font)
    page.paste(pixels, (margin, above))
    return page


def draw_graphic(seed: int) -> bytes:
    """A PNG of a chart, document, table, chat or poster that no generator had a part in."""
    chance = Random(seed)
    paper, ink = _paper_and_ink(chance)
    page = Image.new("RGB", (chance.randint(700, 1500), chance.randint(700, 1500)), paper)
    _DRAWINGS[seed % len(_DRAWINGS)](ImageDraw.Draw(page), page.width, page.height, ink, chance)
    saved = io.BytesIO()
    page.save(saved, "PNG", compress_level=1)
    return saved.getvalue()


def _chart(draw: ImageDraw.ImageDraw, width: int, height: int, ink: Colour, chance: Random) -> None:
    font = _font(chance.uniform(16, 30), chance)
    left, top, right, bottom = width * 0.1, height * 0.14, width * 0.95, height * 0.88
    draw.text((width / 2, top / 2), _phrase(2, 6, chance), ink, _font(36, chance), "mm")
    kind = chance.choice(("bars", "lines", "points", "pie"))
    if kind == "pie":
        radius = min(width, height) * 0.33
        angles = sorted(chance.uniform(0, 360) for _ in range(chance.randint(3, 8)))
        box = (width / 2 - radius, height / 2 - radius, width / 2 + radius, height / 2 + radius)
        for row, (start, end) in enumerate(zip(angles, [*angles[1:], angles[0]], strict=True)):
            draw.pieslice(box, start, end, colour := _colour(chance), "white", 3)
            draw.text((20, top + row * 36), _phrase(1, 2, chance), colour, font)
        return
    for tick in range(6):
        level = bottom - (bottom - top) * tick / 5
        draw.line((left, level, right, level), (190, 190, 190))
        draw.text((left - 8, level), str(tick * 20), ink, font, "rm")
        draw.text((left + (right - left) * (tick + 0.5) / 6, bottom + 24), chance.choice(_WORDS), ink, font, "mm")
    draw.line((left, top, left, bottom, right, bottom), ink, 2)
    for _ in range(chance.randint(1, 4)):
        colour, count = _colour(chance), chance.randint(5, 14 if kind == "bars" else 80)
        step, middle, spread = (right - left) / count, chance.uniform(0.3, 0.7), chance.uniform(0.03, 0.28)
        points = [
            (left + step * (index + 0.5), top + (bottom - top) * (middle + chance.uniform(-spread, spread)))
            for index in range(count)
        ]
        if kind == "lines":
            draw.line(points, colour, chance.randint(2, 6), "curve")
        for x, y in points:
            if kind == "bars":
                draw.rectangle((x - step * 0.35, y, x + step * 0.35, bottom), colour)
            elif kind == "points":
                draw.circle((x, y), 7, colour)


def _document(draw: ImageDraw.ImageDraw, width: int, height: int, ink: Colour, chance: Random) -> None:
    size = chance.uniform(16, 40)
    font, heading = _font(size, chance), _font(size * 1.6, chance)
    left, y = chance.uniform(0.04, 0.28) * width, 110.0
    if chance.random() < 0.6:  # A web page's bar and menu
        draw.rectangle((0, 0, width, 80), _colour(chance))
        draw.text((30, 40), _phrase(3, 8, chance), "white", font, "lm")
        for row in range(chance.randint(3, 12) if left > 170 else 0):
            draw.text((20, y + row * size * 2), chance.choice(_WORDS), _colour(chance, 0.5, 0.6), font)
    while y < height:
        draw.text((left, y), _phrase(2, 5, chance), ink, heading)
        lines = textwrap.wrap(_phrase(15, 80, chance), int((width - left) / size * 1.6))
        draw.multiline_text((left, y + size * 2.4), "\n".join(lines), ink, font, spacing=size * 0.4)
        y += size * (1.4 * len(lines) + 4)


def _table(draw: ImageDraw.ImageDraw, width: int, height: int, ink: Colour, chance: Random) -> None:
    row_height, column_width = chance.randint(30, 90), chance.randint(130, 320)
    font = _font(min(row_height * 0.5, column_width / 7), chance)
    draw.rectangle((0, 0, width, row_height), _colour(chance))
    for y in range(0, height, row_height):
        for x in range(0, width, column_width):
            draw.rectangle((x, y, x + column_width, y + row_height), outline=(170, 170, 170))
            text = chance.choice((_phrase(1, 2, chance), f"{chance.uniform(0, 9999):,.2f}"))
            draw.text((x + 8, y + row_height / 2), text, ink, font, "lm")


def _chat(draw: ImageDraw.ImageDraw, width: int, height: int, ink: Colour, chance: Random) -> None:
    size = width / chance.uniform(22, 40)
    font, bubbles = _font(size, chance), (_colour(chance, 0.1, 0.9), _colour(chance, 0.5, 0.95))
    draw.text((width / 2, size * 1.5), _phrase(1, 3, chance), ink, font, "mm")
    y = size * 4
    while y < height:
        side = chance.randrange(2)
        text = textwrap.fill(_phrase(1, 18, chance), 26)
        x = width - size * 1.5 - draw.multiline_textbbox((0, 0), text, font)[2] if side else size * 3.5
        left, top, right, bottom = draw.multiline_textbbox((x, y), text, font)
        draw.rounded_rectangle(
            (left - size / 2, top - size / 2, right + size / 2, bottom + size / 2), size, bubbles[side]
        )
        draw.multiline_text((x, y), text, "black", font)
        if not side:
            draw.circle((size * 1.5, y + size / 2), size, _colour(chance))
        y = bottom + size * 1.8


def _poster(draw: ImageDraw.ImageDraw, width: int, height: int, ink: Colour, chance: Random) -> None:
    if chance.random() < 0.6:
        draw.rectangle((0, 0, width, height), _colour(chance))
    for _ in range(chance.randint(1, 14)):
        x, y, radius = chance.uniform(0, width), chance.uniform(0, height), chance.uniform(0.04, 0.3) * width
        outline = chance.choice((None, ink))
        if chance.random() < 0.4:
            draw.circle((x, y), radius, _colour(chance), outline, 6)
        else:
            draw.regular_polygon(
                (x, y, radius), chance.randint(3, 6), chance.choice((0, 20)), _colour(chance), outline, 6
            )
    text = textwrap.fill(_phrase(1, 10, chance), 16)
    draw.multiline_text(
        (width / 2, height / 2), text, ink, _font(width / chance.uniform(9, 18), chance), "mm", align="center"
    )


_DRAWINGS: tuple[Callable[[ImageDraw.ImageDraw, int, int, Colour, Random], None], ...] = (
    _chart,
    _document,
    _table,
    _chat,
    _poster,
)
