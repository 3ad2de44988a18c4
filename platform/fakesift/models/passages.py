"""From parts to passages, and from passages to one score that does not grow with their number."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from fakesift.media.parts import Place

Floats = NDArray[np.float64]
PASSAGE_S = 5.0  # Between the starts of its first and last parts
_LONGEST_S = 10.0  # So a part that lasts this long, like a slide, is judged alone.
# Until a file's own passages say otherwise, they are taken to differ by this share of what whole files do.
_USUAL_SPREAD, _USUAL_SPREAD_WEIGHT = 0.7, 8
_STANDS_OUT_BY_CHANCE = 0.003  # Of real files
_MAD_TO_DEVIATION = 1.4826


def passages_of(places: Sequence[Place]) -> list[list[int]]:
    """Rows that are judged together: a few seconds of one track. Neighbours overlap, and are listed in order."""
    tracks = defaultdict(list)
    for row, place in enumerate(places):
        tracks[place.track].append(row)
    passages = []
    for rows in tracks.values():
        starts_s = np.maximum.accumulate([places[row].start_s or 0.0 for row in rows])
        ends_s = np.maximum.accumulate([places[row].end_s or 0.0 for row in rows])
        reach = np.minimum(
            np.searchsorted(starts_s, starts_s + PASSAGE_S), np.searchsorted(ends_s, starts_s + _LONGEST_S)
        )
        ends, firsts = np.unique(np.maximum(reach, np.arange(len(rows)) + 1), return_index=True)
        passages += [rows[first:end] for first, end in zip(firsts, ends, strict=True)]
    return passages


@dataclass(frozen=True)
class Pooling:
    """The best of many real passages scores high by chance, so each is marked down by what chance would add.

    One that stands out from the rest of its file by more than chance could explain keeps its own score, as if it had
    been scanned alone. `spread` is the standard deviation of log-odds between real files.
    """

    spread: float

    def __call__(self, log_odds: Floats, passages: Sequence[Sequence[int]]) -> Floats:
        """Each passage's log-odds in this company. The file's are their maximum."""
        parts_each = np.mean([len(passage) for passage in passages])
        draws = len({row for passage in passages for row in passage}) / parts_each
        best = set(passages[int(log_odds.argmax())])
        others = log_odds[[best.isdisjoint(passage) for passage in passages]]
        if not len(others):
            return log_odds.clip(max=log_odds.mean())
        usual = np.median(others)
        seen = _MAD_TO_DEVIATION * np.median(np.abs(others - usual))
        weights = [_USUAL_SPREAD_WEIGHT, (len(others) - 1) / parts_each]
        spread = min(self.spread, np.average(np.square([_USUAL_SPREAD * self.spread, seen]), weights=weights) ** 0.5)
        by_chance = spread * ndtri((draws - 0.375) / (draws + 0.25))  # Blom's estimate of the expected maximum
        beyond_chance = -stdtrit(sum(weights), _STANDS_OUT_BY_CHANCE / draws) * (1 + 1 / len(others)) ** 0.5
        doubt = np.clip(0.5 + beyond_chance - (log_odds - usual) / max(spread, 1e-9), 0, 1)
        return np.asarray(np.maximum(log_odds - doubt * by_chance, log_odds.clip(max=log_odds.mean())))
