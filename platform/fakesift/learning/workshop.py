"""Training what has to exist before features can be extracted, on forgeries that are made from the real files."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, zip_longest
from operator import call
from typing import TypeVar

from lightgbm import Booster

from fakesift.domain.classes import Edit, Label, Modality
from fakesift.domain.files import replacing
from fakesift.domain.home import state_folder
from fakesift.features.cores import sharing_cores
from fakesift.features.fusion import Fusion
from fakesift.features.region_networks import RegionNetworks
from fakesift.learning.dataset import Progress
from fakesift.learning.fit_cuts import LEAST_CLIPS, cut_clips, fit_cuts
from fakesift.learning.fit_frame_head import SHOT_FRAMES, Run, fit_frame_head, run_makers
from fakesift.learning.fit_fusion import PAIRS_A_STEP, fit_fusion
from fakesift.learning.fit_judge import bag_makers, fit_judge
from fakesift.learning.fit_localiser import fit_localiser
from fakesift.learning.labels import LabelledFile
from fakesift.learning.stock import Shot, masked_shots, shots_of
from fakesift.media.sources import content_hash, opened
from fakesift.models.cuts import CutHead

Made = TypeVar("Made")
# Part of each cache key: raise one whenever what it names would come out differently.
_VERSIONS = {"localiser": 1, "judge": 1, "frame-head": 1, "fusion": 1, "cuts": 1}
_MOST_PICTURES, _MOST_LABELLED, _MOST_VIDEOS = 2400, 400, 260
_SHOT_STARTS = (2, 36)
_STEPS_A_SHOT, _LEAST_STEPS = 2.5, 40
_MOST_FUSION_STEPS = 150
_HELD_BACK_ONE_IN = 4


def is_held_back(file: LabelledFile) -> bool:
    """The networks never see these groups, so forgeries made from them can calibrate the ensembles."""
    return _digest(file.group.encode() or bytes(file.path)[-16:])[0] % _HELD_BACK_ONE_IN == 0


def spread(files: Sequence[LabelledFile], most: int) -> list[LabelledFile]:
    """Taken from each collection in turn, and the same ones in whatever order they are listed."""
    members = defaultdict(list)
    for file in sorted(files, key=lambda file: _digest(bytes(file.path)[-16:])):
        members[file.collection].append(file)
    return list(filter(None, chain.from_iterable(zip_longest(*members.values()))))[:most]


def hash_of(file: LabelledFile) -> str:
    with opened(file.path) as content:
        return content_hash(content)


@dataclass
class Workshop:
    """With `cache`, each stage is kept on disk as it ends, so that a stopped run goes on from there."""

    files: Sequence[LabelledFile]
    modalities: Sequence[Modality]
    progress: Progress
    cache: bool = True

    def region_networks(self) -> bytes | None:
        """None if no real file is fit to forge."""
        sources = [*self._pictures, *self._videos, *self._masked]
        if not (weights := self._kept("localiser", sources, b"", self._localiser)):
            return None
        weights = self._kept("judge", self._copies, weights, partial(self._with_judge, weights))
        return self._kept("frame-head", [], weights, partial(self._with_frame_head, weights))

    def fusion_networks(self) -> bytes:
        basis = str(Fusion.installed().weights_sha256).encode()
        return self._kept("fusion", [*self._pictures, *self._videos], basis, self._fusion)

    def cut_head(self) -> CutHead | None:
        videos = spread(self._of(Label.REAL, Modality.VIDEO), _MOST_VIDEOS)
        if len(videos) < LEAST_CLIPS or not (stored := self._kept("cuts", videos, b"", partial(self._cuts, videos))):
            return None
        svm, trees, bias = json.loads(stored)
        return CutHead(tuple(svm), Booster(model_str=trees), bias)

    def runs(self, networks: RegionNetworks) -> list[Run]:
        return self._all(run_makers(networks, self._video_shots))

    def _localiser(self) -> bytes:
        if not (reals := self._picture_shots + self._video_shots):
            return b""
        forged = self._all([partial(masked_shots, file.path, file.mask) for file in self._masked if file.mask])
        steps = max(_LEAST_STEPS, round(_STEPS_A_SHOT * len(reals)))
        localiser = fit_localiser([*reals, *chain(*forged)], self.progress(range(steps), steps), steps)
        return RegionNetworks(localiser).to_bytes()

    def _with_judge(self, weights: bytes) -> bytes:
        networks = RegionNetworks.from_bytes(weights)
        makers = bag_makers(networks, self._picture_shots + self._video_shots, self._shots(self._copies))
        networks.judge = fit_judge(self._all(makers))
        return networks.to_bytes()

    def _with_frame_head(self, weights: bytes) -> bytes:
        networks = RegionNetworks.from_bytes(weights)
        networks.frame_head = fit_frame_head(self.runs(networks)) if self._video_shots else None
        return networks.to_bytes()

    def _fusion(self) -> bytes:
        reals = self._picture_shots + self._video_shots
        steps = min(_MOST_FUSION_STEPS, 1 + len(reals) // PAIRS_A_STEP)
        return fit_fusion(reals, self.progress(range(steps), steps), steps).to_bytes()

    def _cuts(self, videos: Sequence[LabelledFile]) -> bytes:
        makers = [partial(cut_clips, one.path, videos[seed - 1].path, seed) for seed, one in enumerate(videos)]
        head = fit_cuts(self._all(makers))
        return json.dumps([head.svm, head.trees.model_to_string(), head.bias]).encode() if head else b""

    @property
    def _pictures(self) -> list[LabelledFile]:
        return spread(self._seen(Label.REAL, Modality.IMAGE), _MOST_PICTURES)

    @property
    def _videos(self) -> list[LabelledFile]:
        return spread(self._seen(Label.REAL, Modality.VIDEO), _MOST_VIDEOS)

    @property
    def _copies(self) -> list[LabelledFile]:
        cloned = self._seen(Label.CLONED, Modality.IMAGE)
        return spread([file for file in cloned if file.edit is Edit.COPY_MOVE], _MOST_LABELLED)

    @property
    def _masked(self) -> list[LabelledFile]:
        """Not copy-moves, whose masks often mark the untouched source too."""
        cloned = self._seen(Label.CLONED, Modality.IMAGE)
        return spread([file for file in cloned if file.mask and file.edit is not Edit.COPY_MOVE], _MOST_LABELLED)

    @cached_property
    def _picture_shots(self) -> list[Shot]:
        return self._shots(self._pictures)

    @cached_property
    def _video_shots(self) -> list[Shot]:
        return self._shots(self._videos)

    def _of(self, label: Label, modality: Modality) -> list[LabelledFile]:
        return [
            file
            for file, own in zip(self.files, self.modalities, strict=True)
            if (file.label, own) == (label, modality)
        ]

    def _seen(self, label: Label, modality: Modality) -> list[LabelledFile]:
        return [file for file in self._of(label, modality) if not is_held_back(file)]

    def _shots(self, files: Sequence[LabelledFile]) -> list[Shot]:
        return list(chain(*self._all([partial(shots_of, file.path, _SHOT_STARTS, SHOT_FRAMES) for file in files])))

    def _all(self, makers: Sequence[Callable[[], Made]]) -> list[Made]:
        with sharing_cores() as pool:
            return list(self.progress(pool.map(call, makers), len(makers)))

    def _kept(self, stage: str, files: Sequence[LabelledFile], basis: bytes, make: Callable[[], bytes]) -> bytes:
        if not self.cache:
            return make()
        masks = [_digest(file.mask.read_bytes()).hex() for file in files if file.mask]
        key = _digest(" ".join([str(_VERSIONS[stage]), *map(hash_of, files), *masks]).encode() + basis).hex()
        if not (path := state_folder("cache") / f"{stage}-{key[:24]}").exists():
            with replacing(path) as partial_path:
                partial_path.write_bytes(make())
        return path.read_bytes()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
