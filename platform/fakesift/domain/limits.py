"""The largest input that is accepted, the smallest that is judged, and how far duplicates may differ."""

from fakesift.domain.classes import Modality

MAX_FILE_BYTES = 8 * 1024**3
MAX_PICTURE_BYTES = 1024**3
MAX_PICTURE_PIXELS = 160_000_000
MAX_PIXELS_IN_ALL_FRAMES = 10**10  # Of an animation, or a picture with pages
MAX_PICTURE_FRAMES = 5000
MAX_FRAME_PIXELS = 8192 * 4320
MAX_DURATION_S = 6 * 3600
MAX_STREAMS = 16
MOST_WORKING_BYTES = 4 * 1024**3  # For one file, beyond the networks
MOST_STALL_S = 300  # Without finishing any part of a file
PREVIEW_S = {Modality.VIDEO: 20, Modality.AUDIO: 120}  # One part of a preview

MIN_PICTURE_SIDE_PX = 64
MIN_FACE_PX = 40
MIN_FACE_SHARE = 1 / 16  # Of the picture's short side
MIN_VIDEO_S = 0.5
MIN_SPEECH_S = 0.75

# Between near duplicates
MOST_BITS_APART = 7  # Of a perceptual hash's 64
LENGTH_SLACK_S = 0.5
