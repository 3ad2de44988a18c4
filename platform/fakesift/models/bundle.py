"""A trained model as one file of plain data. docs/bundle.md describes the format."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import Booster
from lightgbm.basic import LightGBMError
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors import numpy as tensors

from fakesift.domain.classes import Label, Modality
from fakesift.domain.errors import BundleError
from fakesift.features.extractor import ExtractorSpec
from fakesift.features.registry import extractor_for
from fakesift.models.archive import fingerprint, read_archive, write_archive
from fakesift.models.classifier import Classifier
from fakesift.models.ensemble import Ensemble, Line
from fakesift.models.head import KernelHead, Standardiser
from fakesift.models.quantised import Quantised
from fakesift.models.replay import ReplaySet
from fakesift.models.thresholds import Budget, Thresholds

FORMAT_VERSION = 1
DEFAULT_BUNDLE = Path(__file__).with_name("default.fakesift")
_HEAD_ARRAYS = ("ignored", "point_weights", "linear", "bias", "gamma")


@dataclass(frozen=True)
class Bundle:
    """`training` records the settings and the figures on held-out files. It is for people: nothing reads it."""

    extractors: tuple[ExtractorSpec, ...]
    classifier: Classifier
    budget: Budget
    thresholds: dict[Modality, Thresholds]
    replay: ReplaySet
    training: dict[str, Any]

    @cached_property
    def version(self) -> str:
        """A digest of the contents, so that one version never names two models."""
        return fingerprint(_to_members(self))


def save_bundle(bundle: Bundle, path: Path) -> None:
    write_archive(_to_members(bundle), path)


def load_bundle(path: str | os.PathLike[str] | None = None) -> Bundle:
    """Load the bundle at `path`, or the default one. Raises BundleError unless it is whole and can be run."""
    path = DEFAULT_BUNDLE if path is None else Path(path)
    members = read_archive(path)
    try:
        manifest = json.loads(members["manifest.json"])
        if manifest["format"] != FORMAT_VERSION:
            raise BundleError(f"{path} has bundle format {manifest['format']}, which needs a newer fakesift.")
        bundle = _from_members(manifest, members)
    except (KeyError, TypeError, ValueError, SafetensorError, LightGBMError) as error:
        raise BundleError(f"{path} is damaged or is not a model bundle: {error!r}.") from error
    for spec in bundle.extractors:
        extractor_for(spec)
    vars(bundle)["version"] = fingerprint(members)  # Of the stored bytes, which another release might write otherwise.
    return bundle


def _to_members(bundle: Bundle) -> dict[str, bytes]:
    classifier, replay = bundle.classifier, bundle.replay
    manifest = {
        "format": FORMAT_VERSION,
        "extractors": [asdict(spec) for spec in bundle.extractors],
        "heads": list(classifier.heads),
        "ensembles": {
            label: {
                "inputs": one.inputs,
                "lead": one.lead,
                "lead_line": asdict(one.lead_line),
                "trust": one.trust,
                "calibration": asdict(one.calibration),
            }
            for label, one in classifier.ensembles.items()
        },
        "prior_real": classifier.prior_real,
        "budget": asdict(bundle.budget),
        "thresholds": {modality: asdict(thresholds) for modality, thresholds in bundle.thresholds.items()},
        "training": bundle.training,
    }
    rows = {"labels": replay.labels, "collections": replay.collections}
    members = {
        "manifest.json": json.dumps(manifest, indent=1).encode(),
        "replay/rows.json": json.dumps(
            rows | {"numbers": {name: one.tolist() for name, one in replay.numbers.items()}}
        ).encode(),
    }
    for name, head in classifier.heads.items():
        arrays = vars(head.standardise) | _pack(head.directions, "directions") | _pack(head.points, "points")
        members[f"heads/{name}.safetensors"] = tensors.save(arrays | {key: getattr(head, key) for key in _HEAD_ARRAYS})
        members[f"replay/{name}.safetensors"] = tensors.save(_pack(replay.vectors[name], "vectors"))
    for label, ensemble in classifier.ensembles.items():
        members[f"ensembles/{label}/forest.txt"] = ensemble.forest.model_to_string().encode()
        members[f"ensembles/{label}/boosted.txt"] = ensemble.boosted.model_to_string().encode()
    return members


def _from_members(manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> Bundle:
    heads = {name: _head(tensors.load(members[f"heads/{name}.safetensors"])) for name in manifest["heads"]}
    ensembles = {
        Label(label): Ensemble(
            tuple(one["inputs"]),
            one["lead"],
            Line(**one["lead_line"]),
            Booster(model_str=members[f"ensembles/{label}/forest.txt"].decode()),
            Booster(model_str=members[f"ensembles/{label}/boosted.txt"].decode()),
            one["trust"],
            Line(**one["calibration"]),
        )
        for label, one in manifest["ensembles"].items()
    }
    rows = json.loads(members["replay/rows.json"])
    replay = ReplaySet(
        tuple(map(Label, rows["labels"])),
        tuple(rows["collections"]),
        {name: _unpack(tensors.load(members[f"replay/{name}.safetensors"]), "vectors") for name in heads},
        {name: np.array(column) for name, column in rows["numbers"].items()},
    )
    return Bundle(
        tuple(ExtractorSpec(**spec) for spec in manifest["extractors"]),
        Classifier(heads, ensembles, manifest["prior_real"]),
        Budget(**manifest["budget"]),
        {Modality(modality): Thresholds(**one) for modality, one in manifest["thresholds"].items()},
        replay,
        manifest["training"],
    )


def _head(arrays: Mapping[str, NDArray[Any]]) -> KernelHead:
    return KernelHead(
        Standardiser(arrays["mean"], arrays["deviation"]),
        _unpack(arrays, "directions"),
        _unpack(arrays, "points"),
        *(arrays[key] for key in _HEAD_ARRAYS),
    )


def _pack(matrix: Quantised, name: str) -> dict[str, NDArray[Any]]:
    return {f"{name}.levels": matrix.levels, f"{name}.steps": matrix.steps}


def _unpack(arrays: Mapping[str, NDArray[Any]], name: str) -> Quantised:
    return Quantised(arrays[f"{name}.levels"], arrays[f"{name}.steps"])
