"""What the registry keeps of a bundle, read without torch."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from fakesift.learning.appraisal import appraise
from fakesift.models.archive import read_archive
from fakesift.models.memory import Memory, memory_from
from fakesift.models.thresholds import Budget
from fakesift.store.files import FileStore, bundle_of


def summary_of(members: Mapping[str, bytes]) -> dict[str, Any]:
    manifest, memory = json.loads(members["manifest.json"]), memory_from(members)
    reference = appraise(memory, Budget(**manifest["budget"]), memory.reference)
    return {name: manifest[name] for name in ("budget", "thresholds")} | {
        "analyses": list(manifest["detectors"]),
        "finds_cuts": bool(manifest["cuts"]),
        "corrected": list(memory.corrections),
        "tails": memory.tails,
        "reference": {modality: asdict(one) for modality, one in reference.items()},
    }


def members_of(files: FileStore, version: str) -> dict[str, bytes]:
    with files.local_path(bundle_of(version)) as path:
        return read_archive(Path(path))


@lru_cache(maxsize=1)
def memory_of(files: FileStore, version: str) -> Memory:
    return memory_from(members_of(files, version))
