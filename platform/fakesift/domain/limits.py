"""The largest input that is accepted, and the smallest that is judged."""

MAX_PICTURE_BYTES = 1024**3
MAX_PICTURE_PIXELS = 160_000_000
MIN_PICTURE_SIDE_PX = 64
