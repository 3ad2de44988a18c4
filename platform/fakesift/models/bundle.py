"""A trained model as one file of plain data. docs/bundle.md describes the format."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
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
from fakesift.models.analyses import BY_NAME, PRIOR_REAL
from fakesift.models.archive import (
    DEFAULT_BUNDLE,
    FORMAT_VERSION,
    fingerprint,
    read_archive,
    require_format,
    write_archive,
)
from fakesift.models.classifier import Classifier, Detector, Head
from fakesift.models.cuts import CutHead
from fakesift.models.ensemble import Calibration, Ensemble, WeightedSum
from fakesift.models.head import KernelHead, Standardiser
from fakesift.models.hmm import HmmHead
from fakesift.models.linear import LinearHead
from fakesift.models.memory import Memory, memory_from, memory_members
from fakesift.models.passages import Pooling
from fakesift.models.quantised import Quantised
from fakesift.models.thresholds import Budget, Thresholds

_Space = tuple[Standardiser, Quantised, Quantised]
_HEAD_ARRAYS = ("ignored", "point_weights", "linear", "bias", "gamma")


@dataclass(frozen=True)
class Bundle:
    """`training` records the settings and the figures on held-out files. It is for people: nothing reads it."""

    extractors: tuple[ExtractorSpec, ...]
    classifier: Classifier
    budget: Budget
    thresholds: dict[Modality, Thresholds]
    memory: Memory
    training: dict[str, Any]

    @cached_property
    def version(self) -> str:
        """A digest of the contents, so that one version never names two models."""
        return fingerprint(_to_members(self))

    def adapted(self, memory: Memory, budget: Budget | None = None) -> "Bundle":
        budget = budget or self.budget
        return replace(self, memory=memory, budget=budget, thresholds=memory.thresholds(budget))


def save_bundle(bundle: Bundle, path: Path) -> None:
    write_archive(_to_members(bundle), path)


def load_bundle(path: str | os.PathLike[str] | None = None, base: Bundle | None = None) -> Bundle:
    """Load the bundle at `path`, or the default one. Raises BundleError unless it is whole.

    Given the `base` that it was adapted from, the two share their heads in memory.
    """
    path = DEFAULT_BUNDLE if path is None else Path(path)
    members = read_archive(path)
    try:
        manifest = json.loads(members["manifest.json"])
        require_format(manifest["format"], path)
        bundle = (
            base.adapted(memory_from(members), Budget(**manifest["budget"]))
            if base
            else _from_members(manifest, members)
        )
    except (KeyError, TypeError, ValueError, SafetensorError, LightGBMError) as error:
        raise BundleError(f"{path} is damaged or is not a model bundle: {error!r}.") from error
    vars(bundle)["version"] = fingerprint(members)  # Of the stored bytes, which another release might write otherwise.
    return bundle


def _to_members(bundle: Bundle) -> dict[str, bytes]:
    classifier = bundle.classifier
    manifest = {
        "format": FORMAT_VERSION,
        "extractors": [
            {"name": spec.name, "version": spec.version, "weights_sha256": spec.weights_sha256}
            for spec in bundle.extractors
        ],
        "heads": {
            head.name: {"extractor": head.extractor, "modalities": head.modalities, "labels": head.labels}
            for head in classifier.heads
        },
        "detectors": {
            detector.analysis.name: {
                "inputs": detector.ensemble.inputs,
                "start": asdict(detector.ensemble.start),
                "trust": detector.ensemble.trust,
                "calibration": asdict(detector.ensemble.calibration),
                "pooling": asdict(detector.pooling),
                "sharpness": detector.sharpness,
            }
            for detector in classifier.detectors
        },
        "cuts": classifier.cuts and {"svm": classifier.cuts.svm, "bias": classifier.cuts.bias},
        "prior_real": PRIOR_REAL,
        "budget": asdict(bundle.budget),
        "thresholds": {modality: asdict(thresholds) for modality, thresholds in bundle.thresholds.items()},
        "training": bundle.training,
    }
    members = {"manifest.json": json.dumps(manifest, indent=1).encode()}
    members |= {f"networks/{spec.name}.safetensors": spec.trained for spec in bundle.extractors if spec.trained}
    if classifier.cuts:
        members["cuts/trees.txt"] = classifier.cuts.trees.model_to_string().encode()
    for head in classifier.heads:
        members[f"heads/{head.name}.safetensors"] = _saved(_head_arrays(head.model))
        if isinstance(model := head.model, KernelHead):  # The bulk of a head, which all of one extractor share
            space = vars(model.standardise) | _pack(model.directions, "directions") | _pack(model.points, "points")
            if members.setdefault(f"spaces/{head.extractor}.safetensors", saved := _saved(space)) != saved:
                raise ValueError(f"The heads of {head.extractor} were not fitted on the same points.")
    for detector in classifier.detectors:
        for name, trees in (("forest", detector.ensemble.forest), ("boosted", detector.ensemble.boosted)):
            members[f"ensembles/{detector.analysis.name}/{name}.txt"] = trees.model_to_string().encode()
    return members | memory_members(bundle.memory)


def _from_members(manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> Bundle:
    spaces = {
        Path(name).stem: _space(tensors.load(content))
        for name, content in members.items()
        if name.startswith("spaces/")
    }
    heads = tuple(
        Head(
            one["extractor"],
            tuple(map(Modality, one["modalities"])),
            tuple(map(Label, one["labels"])),
            _head(tensors.load(members[f"heads/{name}.safetensors"]), spaces.get(one["extractor"])),
        )
        for name, one in manifest["heads"].items()
    )
    detectors = tuple(_detector(name, one, members) for name, one in manifest["detectors"].items())
    if cuts := manifest["cuts"]:
        cuts = CutHead(tuple(cuts["svm"]), Booster(model_str=members["cuts/trees.txt"].decode()), cuts["bias"])
    return Bundle(
        tuple(
            ExtractorSpec(**spec, trained=members.get(f"networks/{spec['name']}.safetensors", b""))
            for spec in manifest["extractors"]
        ),
        Classifier(heads, detectors, cuts),
        Budget(**manifest["budget"]),
        {Modality(modality): Thresholds(**one) for modality, one in manifest["thresholds"].items()},
        memory_from(members),
        manifest["training"],
    )


def _detector(name: str, stored: Mapping[str, Any], members: Mapping[str, bytes]) -> Detector:
    forest, boosted = (
        Booster(model_str=members[f"ensembles/{name}/{one}.txt"].decode()) for one in ("forest", "boosted")
    )
    start, calibration = WeightedSum(**stored["start"]), Calibration(**stored["calibration"])
    ensemble = Ensemble(tuple(stored["inputs"]), start, forest, boosted, stored["trust"], calibration)
    return Detector(BY_NAME[name], ensemble, Pooling(**stored["pooling"]), stored["sharpness"])


def _saved(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return tensors.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def _head_arrays(head: KernelHead | LinearHead | HmmHead) -> dict[str, NDArray[Any]]:
    if not isinstance(head, KernelHead):
        return asdict(head)
    return {key: getattr(head, key) for key in _HEAD_ARRAYS}


def _space(arrays: Mapping[str, NDArray[Any]]) -> _Space:
    return Standardiser(arrays["mean"], arrays["deviation"]), _unpack(arrays, "directions"), _unpack(arrays, "points")


def _head(arrays: Mapping[str, NDArray[Any]], space: _Space | None) -> KernelHead | LinearHead | HmmHead:
    if set(arrays) == {"weights", "bias"}:
        return LinearHead(**arrays)
    return KernelHead(*space, *(arrays[key] for key in _HEAD_ARRAYS)) if space else HmmHead(**arrays)


def _pack(matrix: Quantised, name: str) -> dict[str, NDArray[Any]]:
    return {f"{name}.levels": matrix.levels, f"{name}.steps": matrix.steps}


def _unpack(arrays: Mapping[str, NDArray[Any]], name: str) -> Quantised:
    return Quantised(arrays[f"{name}.levels"], arrays[f"{name}.steps"])
