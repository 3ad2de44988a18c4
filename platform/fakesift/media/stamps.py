"""The unsigned notes that generators leave in a file's metadata."""

import re
from collections.abc import Mapping
from typing import Any

_STAMPS = {
    "an IPTC source type of generative AI": r"digitalsourcetype/\w{0,20}trainedAlgorithmicMedia",
    "the settings of a Stable Diffusion web UI": r"Steps: \d{1,4}, Sampler: |sui_image_params|^fooocus_scheme=",
    "a ComfyUI workflow": r'"class_type\\?": ?\\?"',
    "InvokeAI's settings": r"^(invokeai_metadata|sd-metadata)=",
    "NovelAI's name": r"^Software=NovelAI",
    "a Midjourney job": r"Job ID: [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "China's label for AI-generated content": r"AIGC.{0,200}ContentProducer",
}


def generator_stamp(metadata: Mapping[Any, Any]) -> str | None:
    """In our words, never the file's. EXIF and XMP are searched as they are stored."""
    texts = (
        f"{name}={value.decode('latin-1') if isinstance(value, bytes) else value}" for name, value in metadata.items()
    )
    text = "\n".join(texts).replace("\0", "")  # EXIF comments are often UTF-16.
    return next((stamp for stamp, sign in _STAMPS.items() if re.search(sign, text, re.I | re.M)), None)
